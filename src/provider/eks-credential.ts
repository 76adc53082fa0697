import { DEFAULT_EXEC_API_VERSION } from "../connection/check";
import { Login } from "../connection/login";

/** Acts as an exec plugin, so that the official provider too can log in to EKS with no AWS CLI. */
export async function printEksCredential([name = "", region = "", ...flags]: readonly string[]): Promise<void> {
  const flag = (wanted: string): string | undefined =>
    flags.includes(wanted) ? flags[flags.indexOf(wanted) + 1] : undefined;
  const eks = { name, region, roleArn: flag("--role-arn"), profile: flag("--profile") };
  const { token, expiresAt = 0 } = await new Login({ eks }).current();
  const status = { token, expirationTimestamp: new Date(expiresAt).toISOString() };
  process.stdout.write(JSON.stringify({ apiVersion: DEFAULT_EXEC_API_VERSION, kind: "ExecCredential", status }));
}
