import { afterAll, beforeEach } from "vitest";
import { describeUnfinished, endUnfinished, removeFolders } from "./programs";

// A test that times out does not say what it was waiting for. Its error is all that a cut log keeps.
beforeEach(({ onTestFailed }) =>
  onTestFailed(({ task }) => {
    for (const error of task.result?.errors ?? [])
      if (error.message.includes("timed out")) error.message += `\nStill running:\n${describeUnfinished()}`;
  }),
);

afterAll(() => {
  endUnfinished();
  removeFolders();
});
