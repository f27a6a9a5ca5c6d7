// The public API as lines. Each line is one fact that a caller may rely on.

/** @import { Crate, Fields, Impl, Item, Trait, Tuple } from "./rustdoc.js" */

import { Names, UNNAMED } from "./names.mjs";
import { Syntax, unknown } from "./syntax.mjs";

/** The versions of rustdoc's JSON that `rustdoc.d.ts` is known to describe. */
const FORMATS = [57];

/** The compiler implements these, and stable Rust cannot name them. */
const UNSTABLE_TRAIT = /^std::\w+::(Freeze|UnsafeUnpin|StructuralPartialEq|TrivialClone)$/;

/**
 * @param {Map<string, Crate>} crates Every library of the workspace, by the name that Rust code uses.
 * @param {string[]} published An item with several paths is named by the first of these that exports it.
 * @param {string[]} released The released lines, whose choice of names is kept.
 * @returns {string[]}
 */
export function listItems(crates, published, released) {
  for (const [name, { format_version }] of crates) {
    if (!FORMATS.includes(format_version)) {
      throw new Error(
        `rustdoc wrote ${name} in JSON format ${format_version}, which is unknown here (known: ${FORMATS}). ` +
          "Compare the new format with compat/api/rustdoc.d.ts, then add it to FORMATS in listing.mjs.",
      );
    }
  }
  const declared = released.flatMap((line) => line.match(/^(?!use )\w+ (\w+(?:::\w+)*)/)?.[1] ?? []);
  const names = new Names(crates, published, new Set(declared));
  const lines = [];
  for (const [path, target] of names.foreign) lines.push(`use ${path} = ${target}`);
  for (const [path, source] of names.sources) lines.push(...gateLines([source], path));
  for (const [item, { crate, paths }] of names.exported) {
    const name = names.of(item);
    lines.push(...itemLines(new Syntax(names, crate), crate, item, name));
    for (const path of paths) if (path !== name) lines.push(`use ${path} = ${name}`);
  }
  // An impl need not be in the module, or even the crate, of its type.
  for (const crate of crates.values()) {
    for (const item of Object.values(crate.index)) {
      if (item?.inner.impl) lines.push(...implLines(names, crate, item, item.inner.impl));
    }
  }
  return [...new Set(lines)].sort();
}

/**
 * @param {string} name A package's name.
 * @param {Record<string, string[]>} features
 * @returns {string[]}
 */
export function listFeatures(name, features) {
  const lines = [];
  for (const [feature, enabled] of Object.entries(features)) {
    lines.push(`feature ${name}/${feature}`);
    // Which dependencies a feature brings in is the crate's own affair.
    for (const other of enabled) {
      if (other in features) lines.push(`feature ${name}/${feature} enables ${other}`);
    }
  }
  return lines;
}

/**
 * @param {Syntax} syntax
 * @param {Crate} crate
 * @param {Item} item
 * @param {string} name
 * @returns {string[]}
 */
function itemLines(syntax, crate, item, name) {
  const { inner } = item;
  if (inner.module) return [`mod ${name}`];
  if (inner.macro) return [`macro ${name}`];
  if (inner.static) return [`static ${name}: ${syntax.type(inner.static.type)}`];
  if (inner.trait) return traitLines(syntax, crate, inner.trait, name);
  const constant = inner.constant ?? inner.assoc_const;
  if (constant) return [`const ${name}: ${syntax.type(constant.type)}`];
  if (inner.function) {
    const line = `fn ${name}${syntax.function(inner.function)}`;
    // A line of its own, because a function may become `const`.
    return inner.function.header.is_const ? [line, `const fn ${name}`] : [line];
  }
  if (inner.type_alias) {
    const { params, where } = syntax.generics(inner.type_alias.generics);
    return [`type ${name}${params} = ${syntax.type(inner.type_alias.type)}${where}`];
  }
  if (inner.assoc_type) {
    const { params, where } = syntax.generics(inner.assoc_type.generics);
    const bounds = syntax.bounds(inner.assoc_type.bounds).join(" + ");
    return [`type ${name}${params}${bounds && `: ${bounds}`}${where}`];
  }
  if (inner.struct) {
    const { params, where } = syntax.generics(inner.struct.generics);
    const { kind } = inner.struct;
    const fields = kind === "unit" ? undefined : (kind.tuple ?? kind.plain);
    return [`struct ${name}${params}${where}`, ...fieldLines(syntax, crate, item, fields, name)];
  }
  if (inner.variant) {
    const { kind, discriminant } = inner.variant;
    const fields = kind === "plain" ? undefined : (kind.tuple ?? kind.struct);
    const line = `variant ${name}${discriminant ? ` = ${discriminant.value}` : ""}`;
    return [line, ...fieldLines(syntax, crate, item, fields, name)];
  }
  if (inner.enum) {
    const { params, where } = syntax.generics(inner.enum.generics);
    const variants = members(crate, inner.enum.variants);
    const lines = variants.flatMap((variant) =>
      itemLines(syntax, crate, variant, `${name}::${variant.name}`),
    );
    if (!inner.enum.has_stripped_variants && !item.attrs.includes("non_exhaustive")) {
      lines.push(`exhaustive ${name} {${nameList(variants)}}`);
    }
    return [`enum ${name}${params}${where}`, ...lines];
  }
  return unknown(item);
}

/**
 * The `exhaustive` line names every field, so that a new one changes it.
 * @param {Syntax} syntax
 * @param {Crate} crate
 * @param {Item} owner A struct or a variant.
 * @param {Tuple | Fields | undefined} fields
 * @param {string} name
 * @returns {string[]}
 */
function fieldLines(syntax, crate, owner, fields, name) {
  const isTuple = Array.isArray(fields);
  const visible = members(crate, isTuple ? fields : (fields?.fields ?? []));
  const lines = visible.map(
    (field) => `field ${name}.${field.name}: ${syntax.type(field.inner.struct_field ?? unknown(field))}`,
  );
  const hasPrivate = isTuple ? fields.includes(null) : fields?.has_stripped_fields;
  if (hasPrivate || owner.attrs.includes("non_exhaustive")) return lines;
  if (!fields) return [`exhaustive ${name}`];
  return [...lines, `exhaustive ${name} ${isTuple ? `(${nameList(visible)})` : `{${nameList(visible)}}`}`];
}

/**
 * @param {Syntax} syntax
 * @param {Crate} crate
 * @param {Trait} trait
 * @param {string} name
 * @returns {string[]}
 */
function traitLines(syntax, crate, trait, name) {
  const { params, where } = syntax.generics(trait.generics);
  const bounds = syntax.bounds(trait.bounds).join(" + ");
  const lines = [`trait ${name}${params}${bounds && `: ${bounds}`}${where}`];
  if (trait.is_dyn_compatible) lines.push(`dyn ${name}`);
  for (const member of members(crate, trait.items)) {
    const { function: fn, assoc_const, assoc_type } = member.inner;
    const isProvided = fn?.has_body || assoc_const?.value || assoc_type?.type;
    lines.push(...itemLines(syntax, crate, member, `${name}::${member.name}`));
    lines.push(`${isProvided ? "provided" : "required"} ${name}::${member.name}`);
  }
  return lines;
}

/**
 * @param {Names} names
 * @param {Crate} crate
 * @param {Item} block
 * @param {Impl} impl The content of `block`.
 * @returns {string[]}
 */
function implLines(names, crate, block, impl) {
  // A blanket impl's copies follow from the impl itself, and a negative one promises nothing.
  if (impl.blanket_impl || impl.is_negative) return [];
  const self = new Syntax(names, crate).type(impl.for);
  const syntax = new Syntax(names, crate, self);
  const trait = impl.trait ? syntax.path(impl.trait) : "";
  if (self.includes(UNNAMED) || trait.includes(UNNAMED) || UNSTABLE_TRAIT.test(trait)) return [];
  const { params, where } = syntax.generics(impl.generics);
  const items = members(crate, impl.items);
  if (!trait) {
    const lines = items.flatMap((item) => itemLines(syntax, crate, item, `${self}::${item.name}`));
    const gates = items.flatMap((item) => gateLines([block, item], `${self}::${item.name}`));
    return [...gates, ...lines.map((line) => (where ? `${line} [impl${params}${where}]` : line))];
  }
  const lines = [`impl${params} ${trait} for ${self}${where}`];
  for (const { name, inner } of items) {
    const type = inner.assoc_type?.type;
    if (type) lines.push(`type <${self} as ${trait}>::${name} = ${syntax.type(type)}`);
  }
  return lines;
}

/**
 * The features that `name` needs. rustdoc gives a `cfg` only as the compiler's debug text.
 * @param {Item[]} items
 * @param {string} name
 * @returns {string[]}
 */
function gateLines(items, name) {
  const text = items.flatMap((item) => item.attrs.map((attr) => Object(attr).other ?? "")).join();
  const features = text.matchAll(/name: "feature", value: Some\("([^"]+)"\)/g);
  return [...features].map(([, feature]) => `gated ${name} by ${feature}`);
}

/**
 * rustdoc has left the private and the hidden items out of the index.
 * @param {Crate} crate
 * @param {(number | null)[]} ids
 * @returns {Item[]}
 */
function members(crate, ids) {
  return ids.flatMap((id) => (id === null ? [] : (crate.index[id] ?? [])));
}

/**
 * @param {Item[]} items
 * @returns {string}
 */
function nameList(items) {
  const names = items.map((item) => item.name);
  return names.sort().join(", ");
}
