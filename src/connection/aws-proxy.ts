/**
 * The proxy that the AWS CLI would take to a URL, or "" to go direct. Its rules are those of Python's urllib, which
 * differ from those of Node.js's libraries: a name in `NO_PROXY` also covers its subdomains, and `ALL_PROXY` is not read.
 */
export function awsProxyFor(address: string, env: NodeJS.ProcessEnv): string {
  const setting = (name: string): string => env[name] ?? env[name.toUpperCase()] ?? "";
  const { protocol, hostname, host } = new URL(address);
  const proxy = setting(`${protocol.slice(0, -1)}_proxy`);
  const exempt = setting("no_proxy").toLowerCase();
  const isExempt = exempt
    .split(",")
    .map((name) => name.trim().replace(/^\.*/, "."))
    .some((suffix) => [hostname, host].some((name) => `.${name}`.endsWith(suffix)));
  if (!proxy || exempt === "*" || isExempt) return "";
  return /^https?:/.test(proxy) ? proxy : `http://${proxy.replace(/^\/\//, "")}`;
}
