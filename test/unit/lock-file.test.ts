import { createHash } from "node:crypto";
import { unzipSync } from "fflate";
import { expect, test } from "vitest";
import { mirrorFiles } from "../../src/stack/launchers";
import { withProvidersLocked } from "../../src/stack/lock-file";

const entry = (address: string, version: string, more = "") =>
  `provider "${address}" {\n  version     = "${version}"\n  constraints = "${version}"\n${more}}\n`;
const locked = entry("registry.terraform.io/hashicorp/aws", "6.25.0", '  hashes = [\n    "h1:abc",\n  ]\n');

test("an entry that matches its pin is left as it is, and one that does not is renewed", () => {
  expect(withProvidersLocked(locked, [{ source: "aws", version: "6.25.0" }], false)).toBe(locked);
  expect(withProvidersLocked(locked, [{ source: "hashicorp/aws", version: "6.26.0" }], false)).toBe(
    entry("registry.terraform.io/hashicorp/aws", "6.26.0"),
  );
});

test("a missing pin is added, and a range is left to Terraform", () => {
  const required = [
    { source: "alekc/kubectl", version: "2.1.3" },
    { source: "random", version: "~> 3.0" },
  ];
  expect(withProvidersLocked(locked, required, false)).toBe(
    `${locked}\n${entry("registry.terraform.io/alekc/kubectl", "2.1.3")}`,
  );
});

test("the launcher never changes, since users' lock files hold its checksum", () => {
  const packages = mirrorFiles("").flatMap(({ path, content }) =>
    Object.entries(unzipSync(content as Buffer)).map(
      ([name, text]) => `${path} ${name} ${createHash("sha256").update(text).digest("hex").slice(0, 16)}`,
    ),
  );
  expect(packages).toEqual(
    ["darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"].map(
      (platform) =>
        `/bundled.invalid/cdktf/manifests/terraform-provider-manifests_1.0.0_${platform}.zip terraform-provider-manifests_v1.0.0 49557ae9badfce9f`,
    ),
  );
});
