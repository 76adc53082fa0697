import { findProgram, installPackage, PROGRAMS } from "../../src/testing/binaries";
import { PACKAGES } from "./programs";

/** Downloads happen here, once, and not against some test's clock. */
export default function setup() {
  Object.values(PROGRAMS).forEach(findProgram);
  for (const pinned of Object.values(PACKAGES)) installPackage(pinned);
}
