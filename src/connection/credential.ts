import { ManifestsError } from "../common/problem";

export interface Credential {
  readonly token?: string;
  readonly certificate?: string;
  readonly key?: string;
  /** In milliseconds since the epoch. */
  readonly expiresAt?: number;
}

/** No credential could be had, so the cluster was not asked. */
export class CredentialError extends ManifestsError {}

export function fitsInHeader(token: string): boolean {
  return !/[^!-~]/.test(token);
}
