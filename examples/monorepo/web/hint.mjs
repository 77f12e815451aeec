import { readFileSync } from "node:fs";

const limits = JSON.parse(readFileSync(new URL("../limits.json", import.meta.url)));

export function hint(name) {
  return `${limits.longest_name - name.length} characters left`;
}
