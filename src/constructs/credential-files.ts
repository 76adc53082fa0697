import { stringAt, withValueAt } from "../common/json";
import type { Connection } from "../connection/check";
import { literalCredentials } from "../stack/credentials";
import type { StackFile } from "../stack/files";
import { FOLDER } from "../stack/names";
import type { Binding } from "./binding";

/** Keeps literal credentials out of the official provider's block: Terraform reads them from a file of mode 0600. */
export class CredentialFiles {
  constructor(private readonly binding: Binding) {}

  /** The connection, with a reference to the file in place of each literal part of a credential. */
  get connection(): Connection {
    return this.split().connection;
  }

  get files(): StackFile[] {
    const { literals } = this.split();
    const encoded = literals.map((text) => Buffer.from(text).toString("base64"));
    return literals.length > 0 ? [{ path: this.path, content: JSON.stringify(encoded), mode: 0o600 }] : [];
  }

  private get path(): string {
    return `${FOLDER.root}/credentials/${this.binding.alias}.json`;
  }

  private split(): { connection: Connection; literals: string[] } {
    const { references, checked } = this.binding;
    const literals: string[] = [];
    const fromFile = (text: string): string =>
      `base64decode(jsondecode(file("${this.path}"))[${literals.push(text) - 1}])`;
    const connection = literalCredentials(checked.connection).reduce((result, path) => {
      const parts = references.partsOf(stringAt(result, path) ?? "");
      const placeholders = parts.map((part) =>
        references.register("text" in part ? fromFile(part.text) : part.expression),
      );
      return withValueAt(result, path, placeholders.join(""));
    }, checked.connection);
    return { connection, literals };
  }
}
