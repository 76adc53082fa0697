export interface TextFormat {
  readonly pattern: RegExp;
  readonly advice: string;
}

const LABEL_PART = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
export const SUBDOMAIN = `${LABEL_PART}(\\.${LABEL_PART})*`;

export const DNS_LABEL: TextFormat = {
  pattern: new RegExp(`^(?=.{1,63}$)${LABEL_PART}$`),
  advice: 'Use at most 63 lower-case letters, digits and "-", with a letter or digit at each end.',
};
export const DNS_SUBDOMAIN: TextFormat = {
  pattern: new RegExp(`^(?=.{1,253}$)${SUBDOMAIN}$`),
  advice: 'Use at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end.',
};
