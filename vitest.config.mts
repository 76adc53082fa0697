import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Most of a test's time is spent waiting for a server, so even a small machine keeps several busy.
    maxWorkers: 3,
    projects: [
      // Pure rules, which need no build, no download and no server.
      { test: { name: "unit", include: ["test/unit/**/*.test.ts"] } },
      {
        test: {
          name: "integration",
          include: ["test/**/*.test.ts"],
          exclude: ["test/unit/**"],
          globalSetup: "test/support/global-setup.ts",
          setupFiles: "test/support/setup.ts",
          maxConcurrency: 4,
          testTimeout: 180_000,
          hookTimeout: 300_000,
          env: {
            CHECKPOINT_DISABLE: "1",
            AWS_EC2_METADATA_DISABLED: "true",
            AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
          },
        },
      },
    ],
  },
});
