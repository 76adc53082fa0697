import { afterAll } from "vitest";
import { endUnfinished, removeFolders } from "./programs";

afterAll(() => {
  endUnfinished();
  removeFolders();
});
