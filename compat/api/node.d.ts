// The little of Node that these scripts use.

declare module "node:fs" {
  export function existsSync(path: string): boolean;
  export function readFileSync(path: string | URL, encoding: "utf8"): string;
}

declare module "node:child_process" {
  export function execFileSync(program: string, args: string[], options: { encoding: "utf8" }): string;
}

declare module "node:process" {
  const process: { argv: string[]; exitCode: number | undefined };
  export default process;
}
