// The parts of rustdoc's JSON that the listing reads. An enum is an object with one key, or a bare string.

export interface Crate {
  format_version: number;
  root: number;
  index: Record<number, Item | undefined>;
  paths: Record<number, { crate_id: number; path: string[]; kind: string } | undefined>;
}

export interface Item {
  id: number;
  crate_id: number;
  name: string | null;
  attrs: unknown[];
  inner: {
    module?: { items: number[] };
    use?: { source: string; name: string; id: number | null; is_glob: boolean };
    extern_crate?: { name: string };
    struct?: { generics: Generics; kind: "unit" | { tuple?: Tuple; plain?: Fields } };
    struct_field?: Type;
    enum?: { generics: Generics; variants: number[]; has_stripped_variants: boolean };
    variant?: { kind: "plain" | { tuple?: Tuple; struct?: Fields }; discriminant: { value: string } | null };
    function?: Fn;
    trait?: Trait;
    impl?: Impl;
    type_alias?: { generics: Generics; type: Type };
    constant?: { type: Type };
    static?: { type: Type };
    macro?: string;
    assoc_const?: { type: Type; value: string | null };
    assoc_type?: { generics: Generics; bounds: Bound[]; type: Type | null };
  };
}

/** A private field is null. */
export type Tuple = (number | null)[];
export type Fields = { fields: number[]; has_stripped_fields: boolean };
export type Signature = { inputs: [string, Type][]; output: Type | null };
export type Trait = { generics: Generics; bounds: Bound[]; items: number[]; is_dyn_compatible: boolean };

export interface Fn {
  sig: Signature;
  generics: Generics;
  header: { is_const: boolean; is_async: boolean; is_unsafe: boolean };
  has_body: boolean;
}

export interface Impl {
  generics: Generics;
  trait: Path | null;
  for: Type;
  items: number[];
  is_negative: boolean;
  blanket_impl: Type | null;
}

export interface Type {
  resolved_path?: Path;
  generic?: string;
  primitive?: string;
  tuple?: Type[];
  slice?: Type;
  array?: { type: Type; len: string };
  borrowed_ref?: { lifetime: string | null; is_mutable: boolean; type: Type };
  raw_pointer?: { is_mutable: boolean; type: Type };
  impl_trait?: Bound[];
  dyn_trait?: { traits: { trait: Path }[]; lifetime: string | null };
  function_pointer?: { sig: Signature };
  qualified_path?: { name: string; args: Args | null; self_type: Type; trait: Path | null };
}

export type Path = { path: string; id: number; args: Args | null };

export interface Args {
  angle_bracketed?: {
    args: { lifetime?: string; type?: Type; const?: { expr: string } }[];
    constraints: { name: string; binding: { equality?: { type: Type }; constraint?: Bound[] } }[];
  };
  parenthesized?: { inputs: Type[]; output: Type | null };
}

export interface Bound {
  trait_bound?: { trait: Path; modifier: string };
  outlives?: string;
  use?: { lifetime?: string; param?: string }[];
}

export interface Generics {
  params: {
    name: string;
    kind: {
      lifetime?: { outlives: string[] };
      type?: { bounds: Bound[]; default: Type | null; is_synthetic: boolean };
      const?: { type: Type };
    };
  }[];
  where_predicates: {
    bound_predicate?: { type: Type; bounds: Bound[] };
    lifetime_predicate?: { lifetime: string; outlives: string[] };
  }[];
}
