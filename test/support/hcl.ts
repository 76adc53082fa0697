/** Synthesizes as `cdktf synth --hcl` does. Synth is synchronous, so no other test sees the variable. */
export function inHcl<T>(synth: () => T): T {
  process.env.SYNTH_HCL_OUTPUT = "true";
  try {
    return synth();
  } finally {
    delete process.env.SYNTH_HCL_OUTPUT;
  }
}
