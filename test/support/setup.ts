import { afterAll } from "vitest";
import { removeFolders } from "./programs";

afterAll(removeFolders);
