/**
 * Every key of a JSON Schema as a path, such as `rules[].action`, and every fixed value, as in
 * `rules[].action = "ask"`. A kind that `type` selects is in brackets: `blocks[](set).values`.
 * @param {Record<string, any>} root
 * @returns {string[]}
 */
export function schemaKeys(root) {
  const lines = new Set();
  /** @type {(schema: Record<string, any>, path: string) => void} */
  const walk = (schema, path) => {
    if (schema.$ref) walk(root.definitions[schema.$ref.split("/").at(-1)], path);
    for (const part of [schema.allOf, schema.anyOf, schema.oneOf].flatMap((parts) => parts ?? [])) {
      const kind = part.properties?.type?.const;
      walk(part, kind ? `${path}(${kind})` : path);
    }
    for (const value of schema.enum ?? ("const" in schema ? [schema.const] : [])) {
      lines.add(`${path} = ${JSON.stringify(value)}`);
    }
    for (const [key, member] of Object.entries(schema.properties ?? {})) {
      const inner = path ? `${path}.${key}` : key;
      lines.add(inner);
      if (typeof member === "object") walk(member, inner);
    }
    if (typeof schema.items === "object") walk(schema.items, `${path}[]`);
    if (typeof schema.additionalProperties === "object") walk(schema.additionalProperties, `${path}.*`);
  };
  walk(root, "");
  return [...lines].sort();
}
