import { expect, test } from "vitest";
import { awsProxyFor } from "../../src/connection/aws-proxy";

const PROXY = "http://proxy:3128";

test.for<[NodeJS.ProcessEnv, string]>([
  [{}, ""],
  [{ HTTPS_PROXY: PROXY }, PROXY],
  [{ HTTPS_PROXY: "proxy:3128" }, PROXY],
  [{ HTTPS_PROXY: "http://other", https_proxy: PROXY }, PROXY],
  [{ HTTPS_PROXY: PROXY, https_proxy: "" }, ""],
  [{ HTTP_PROXY: PROXY, ALL_PROXY: PROXY }, ""],
  [{ HTTPS_PROXY: PROXY, NO_PROXY: "*" }, ""],
  [{ HTTPS_PROXY: PROXY, NO_PROXY: "localhost, Amazonaws.com" }, ""],
  [{ HTTPS_PROXY: PROXY, no_proxy: ".amazonaws.com" }, ""],
  [{ HTTPS_PROXY: PROXY, NO_PROXY: "aws.com,*.amazonaws.com,," }, PROXY],
])("with %j, STS is reached through %j", ([env, proxy]) => {
  expect(awsProxyFor("https://sts.eu-west-1.amazonaws.com/", env)).toBe(proxy);
});
