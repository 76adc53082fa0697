/** What Terraform, CDKTF, YAML or JSON would each take for something else. */
export const AWKWARD_TEXT = [
  "${A:-${B}}",
  "%{IP:peer}",
  "$${x}",
  "%%{x}",
  "${",
  "ends in $",
  'back\\slash \\n "quoted" \\u0041',
  "line\r\nbreak\n\ttab\b\f",
  "#{x} &{y}",
  "⟦ ⟧ ⟦⟧ ⟦var.x⟧",
  "😀 \u0085 \u2028 \ufeff \u007f",
  "cafe\u0301",
  "",
];
