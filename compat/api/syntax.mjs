// Writes rustdoc's types as text. What callers cannot see is left out: parameters' names, the order of
// bounds, and whether a bound is inline or in a `where` clause.

/** @import { Args, Bound, Crate, Fn, Generics, Path, Signature, Type } from "./rustdoc.js" */
/** @import { Names } from "./names.mjs" */

export class Syntax {
  #names;
  #crate;
  #self;

  /**
   * @param {Names} names
   * @param {Crate} crate The crate whose ids the types use.
   * @param {string} [self] What `Self` stands for.
   */
  constructor(names, crate, self = "Self") {
    this.#names = names;
    this.#crate = crate;
    this.#self = self;
  }

  /**
   * @param {Type} type
   * @returns {string}
   */
  type(type) {
    if (type.resolved_path) return this.path(type.resolved_path);
    if (type.generic) return type.generic === "Self" ? this.#self : type.generic;
    if (type.primitive) return type.primitive;
    if (type.tuple) return `(${this.#types(type.tuple)})`;
    if (type.slice) return `[${this.type(type.slice)}]`;
    if (type.array) return `[${this.type(type.array.type)}; ${type.array.len}]`;
    if (type.impl_trait) return `impl ${this.bounds(type.impl_trait).join(" + ")}`;
    if (type.function_pointer) return `fn${this.#signature(type.function_pointer.sig)}`;
    if (type.raw_pointer) {
      return `*${type.raw_pointer.is_mutable ? "mut" : "const"} ${this.type(type.raw_pointer.type)}`;
    }
    if (type.borrowed_ref) {
      const { lifetime, is_mutable, type: target } = type.borrowed_ref;
      return `&${lifetime ? `${lifetime} ` : ""}${is_mutable ? "mut " : ""}${this.type(target)}`;
    }
    if (type.dyn_trait) {
      const bounds = type.dyn_trait.traits.map(({ trait }) => this.path(trait)).sort();
      if (type.dyn_trait.lifetime) bounds.push(type.dyn_trait.lifetime);
      return `dyn ${bounds.join(" + ")}`;
    }
    if (type.qualified_path) {
      const { self_type, trait, name, args } = type.qualified_path;
      return `<${this.type(self_type)}${trait ? ` as ${this.path(trait)}` : ""}>::${name}${this.#args(args)}`;
    }
    return unknown(type);
  }

  /**
   * @param {Path} path
   * @returns {string}
   */
  path(path) {
    return this.#names.ofId(this.#crate, path.id) + this.#args(path.args);
  }

  /**
   * @param {Bound[]} bounds
   * @returns {string[]}
   */
  bounds(bounds) {
    return bounds.map((bound) => this.#bound(bound)).sort();
  }

  /**
   * The list of parameters and the `where` clause. Each is empty if there is none.
   * @param {Generics} generics
   * @returns {{ params: string, where: string }}
   */
  generics(generics) {
    const params = [];
    const rules = [];
    for (const { name, kind } of generics.params) {
      // An `impl Trait` argument is written where it is used.
      if (kind.type?.is_synthetic) continue;
      if (kind.const) params.push(`const ${name}: ${this.type(kind.const.type)}`);
      else if (kind.type?.default) params.push(`${name} = ${this.type(kind.type.default)}`);
      else params.push(name);
      const bounds = kind.lifetime?.outlives ?? this.bounds(kind.type?.bounds ?? []);
      for (const bound of bounds) rules.push(`${name}: ${bound}`);
    }
    for (const predicate of generics.where_predicates) {
      if (predicate.bound_predicate) {
        const { type, bounds } = predicate.bound_predicate;
        for (const bound of this.bounds(bounds)) rules.push(`${this.type(type)}: ${bound}`);
      } else {
        const { lifetime, outlives } = predicate.lifetime_predicate ?? unknown(predicate);
        for (const bound of outlives) rules.push(`${lifetime}: ${bound}`);
      }
    }
    return { params: angled(params), where: rules.length > 0 ? ` where ${rules.sort().join(", ")}` : "" };
  }

  /**
   * All that follows a function's name.
   * @param {Fn} fn
   * @returns {string}
   */
  function({ sig, generics, header }) {
    const { params, where } = this.generics(generics);
    const kind = `${header.is_async ? " [async]" : ""}${header.is_unsafe ? " [unsafe]" : ""}`;
    return params + this.#signature(sig) + where + kind;
  }

  /**
   * @param {Signature} signature
   * @returns {string}
   */
  #signature({ inputs, output }) {
    const list = inputs.map(([name, type]) => (name === "self" ? "self: " : "") + this.type(type));
    return `(${list.join(", ")})${this.#output(output)}`;
  }

  /**
   * @param {Type | null} type
   * @returns {string}
   */
  #output(type) {
    return type ? ` -> ${this.type(type)}` : "";
  }

  /**
   * @param {Type[]} types
   * @returns {string}
   */
  #types(types) {
    return types.map((type) => this.type(type)).join(", ");
  }

  /**
   * @param {Bound} bound
   * @returns {string}
   */
  #bound(bound) {
    if (bound.outlives) return bound.outlives;
    if (bound.use) return `use<${bound.use.map((arg) => arg.lifetime ?? arg.param).join(", ")}>`;
    const { modifier, trait } = bound.trait_bound ?? unknown(bound);
    return (modifier === "maybe" ? "?" : "") + this.path(trait);
  }

  /**
   * @param {Args | null} args
   * @returns {string}
   */
  #args(args) {
    if (!args) return "";
    if (args.parenthesized) {
      return `(${this.#types(args.parenthesized.inputs)})${this.#output(args.parenthesized.output)}`;
    }
    const { args: given, constraints } = args.angle_bracketed ?? unknown(args);
    const list = [];
    for (const arg of given) {
      list.push(arg.type ? this.type(arg.type) : (arg.lifetime ?? arg.const?.expr ?? unknown(arg)));
    }
    for (const { name, binding } of constraints) {
      if (binding.equality) list.push(`${name} = ${this.type(binding.equality.type)}`);
      else list.push(`${name}: ${this.bounds(binding.constraint ?? unknown(binding)).join(" + ")}`);
    }
    return angled(list);
  }
}

/**
 * @param {string[]} list
 * @returns {string}
 */
function angled(list) {
  return list.length > 0 ? `<${list.join(", ")}>` : "";
}

/**
 * Passing over what is not understood would leave it unguarded.
 * @param {unknown} value
 * @returns {never}
 */
export function unknown(value) {
  throw new Error(`compat/api cannot list this part of rustdoc's JSON: ${JSON.stringify(value)}`);
}
