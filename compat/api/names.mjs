// Finds the public paths of every item, so that no name depends on where the item is defined.

/** @import { Crate, Item } from "./rustdoc.js" */

/** Stands for an item of the workspace that callers cannot name. */
export const UNNAMED = "{unnamed}";

export class Names {
  /** The public paths of each item. @type {Map<Item, { crate: Crate, paths: string[] }>} */
  exported = new Map();
  /** Public paths that lead out of the workspace, and where to. @type {Map<string, string>} */
  foreign = new Map();
  /** The declaration or the `use` that makes each public path. @type {Map<string, Item>} */
  sources = new Map();
  /** Each crate has its own ids, so crates find each other's items by definition. */
  #definitions = /** @type {Map<string, { crate: Crate, item: Item }>} */ (new Map());
  #crates;
  #preferred;

  /**
   * @param {Map<string, Crate>} crates Every library of the workspace, by the name that Rust code uses.
   * @param {string[]} published Those whose paths are public.
   * @param {Set<string>} preferred Names to keep, so that a new re-export renames nothing.
   */
  constructor(crates, published, preferred) {
    this.#crates = crates;
    this.#preferred = preferred;
    for (const crate of crates.values()) {
      for (const item of Object.values(crate.index)) {
        if (item?.crate_id === 0 && crate.paths[item.id]) {
          this.#definitions.set(definition(crate, item.id), { crate, item });
        }
      }
    }
    for (const name of published) {
      const crate = crates.get(name);
      const root = crate?.index[crate.root];
      if (!crate || !root) throw new Error(`rustdoc wrote nothing for ${name}`);
      this.#export(crate, root, name, []);
    }
  }

  /**
   * The one name that the listing uses for an exported item.
   * @param {Item} item
   * @returns {string}
   */
  of(item) {
    const paths = this.exported.get(item)?.paths ?? [];
    return paths.find((path) => this.#preferred.has(path)) ?? paths[0] ?? UNNAMED;
  }

  /**
   * The name of whatever `crate` means by `id`.
   * @param {Crate} crate
   * @param {number} id
   * @returns {string}
   */
  ofId(crate, id) {
    const found = this.#find(crate, id);
    if (found) return this.of(found.item);
    const path = crate.paths[id]?.path;
    return !path || this.#crates.has(path[0]) ? UNNAMED : foreignName(path);
  }

  /**
   * @param {Crate} crate
   * @param {number} id
   * @returns {{ crate: Crate, item: Item } | undefined}
   */
  #find(crate, id) {
    const item = crate.index[id];
    return item?.crate_id === 0 ? { crate, item } : this.#definitions.get(definition(crate, id));
  }

  /**
   * @param {Crate} crate
   * @param {Item} item
   * @param {string} path
   * @param {Item[]} parents The modules on the way here. Re-exports can form a cycle.
   * @returns {void}
   */
  #export(crate, item, path, parents) {
    const entry = this.exported.get(item) ?? { crate, paths: [] };
    entry.paths.push(path);
    this.exported.set(item, entry);
    if (item.inner.module) this.#exportMembers(crate, item, path, parents);
  }

  /**
   * @param {Crate} crate
   * @param {Item} parent A module, or an enum whose variants are re-exported.
   * @param {string} path
   * @param {Item[]} parents
   * @returns {void}
   */
  #exportMembers(crate, parent, path, parents) {
    if (parents.includes(parent)) return;
    const chain = [...parents, parent];
    for (const id of parent.inner.module?.items ?? parent.inner.enum?.variants ?? []) {
      const item = crate.index[id];
      if (!item || item.inner.impl) continue;
      const { use, extern_crate } = item.inner;
      if (!use?.is_glob) this.sources.set(`${path}::${use?.name ?? item.name}`, item);
      if (extern_crate) {
        this.foreign.set(`${path}::${item.name}`, extern_crate.name);
      } else if (!use) {
        this.#export(crate, item, `${path}::${item.name}`, chain);
      } else {
        const target = use.id === null ? undefined : this.#find(crate, use.id);
        if (!target) {
          const name = use.id === null ? use.source : this.ofId(crate, use.id);
          if (name !== UNNAMED) this.foreign.set(`${path}::${use.is_glob ? "*" : use.name}`, name);
        } else if (use.is_glob) {
          this.#exportMembers(target.crate, target.item, path, chain);
        } else {
          this.#export(target.crate, target.item, `${path}::${use.name}`, chain);
        }
      }
    }
  }
}

/**
 * @param {Crate} crate
 * @param {number} id
 * @returns {string}
 */
function definition(crate, id) {
  const summary = crate.paths[id];
  return summary ? `${summary.kind} ${summary.path.join("::")}` : "";
}

/**
 * rustdoc gives a dependency's private modules too, and an update may move those.
 * @param {string[]} path
 * @returns {string}
 */
function foreignName(path) {
  if (path.length === 1) return path[0];
  const name = path[path.length - 1];
  if (["std", "core", "alloc"].includes(path[0])) {
    return path.length > 2 ? `std::${path[1]}::${name}` : `std::${name}`;
  }
  return `${path[0]}::${name}`;
}
