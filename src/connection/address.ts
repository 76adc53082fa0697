import { isIPv6 } from "node:net";
import { ManifestsError } from "../common/problem";

function parseUrl(text: string, example: string): URL {
  // The URL parser would drop tabs and line breaks, and read a backslash as a slash.
  if (/[\s\\"'${}]/.test(text) || !URL.canParse(text))
    throw new ManifestsError(`is not a URL. Give one such as ${example}.`);
  return new URL(text);
}

/** The API server's URL: https, with its path prefix and no trailing slash. */
export function readHost(input: string): string {
  const text = isIPv6(input.trim()) ? `[${input.trim()}]` : input.trim();
  const hasScheme = /^[a-z][a-z\d+.-]*:\/\//i.test(text);
  const isMangled = !hasScheme && /^(https?[:/]|[:/])/i.test(text);
  const url = parseUrl(isMangled ? "" : hasScheme ? text : `https://${text}`, "https://example.com:6443");
  if (url.protocol !== "https:") {
    throw new ManifestsError(
      `starts with ${url.protocol}//, but credentials only ever travel over https. Use https://.`,
    );
  }
  if (["undefined", "null"].includes(url.hostname)) {
    throw new ManifestsError(`is the word "${url.hostname}", as from a variable that is not set. Set it.`);
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new ManifestsError("may not hold a user name, a password, a query or a fragment. Remove that part.");
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

export function readProxyUrl(input: string): string {
  const url = parseUrl(input.trim(), "http://proxy.example.com:3128");
  if (!["http:", "https:", "socks5:", "socks5h:"].includes(url.protocol) || !url.hostname) {
    throw new ManifestsError("must start with http://, https:// or socks5://.");
  }
  return url.href;
}

/** kubectl lets a SOCKS proxy resolve the name, which for a private endpoint only the proxy may be able to. */
export function withRemoteDns(proxyUrl: string): string {
  return proxyUrl.replace(/^socks5:/, "socks5h:");
}
