// Models as users write them with zod, for TestRealLibraries.
// With the argument "schemas", it prints their schemas. Without one, it parses the answers on standard input.
const { readFileSync } = require("node:fs");
const { z } = require("zod");

const tree = z.object({
  value: z.int(),
  get children() {
    return z.array(tree).max(1);
  },
});

const models = {
  person: z.object({ name: z.string().min(1).max(20), age: z.number().int(), email: z.email().optional() }),
  scores: z.object({
    chance: z.number().gt(0).lt(1),
    count: z.int().positive(),
    small: z.int32(),
    minutes: z.int().multipleOf(15),
    cents: z.number().multipleOf(0.01),
    single: z.float32(),
  }),
  event: z.object({ day: z.iso.date(), start: z.iso.datetime(), alarm: z.iso.time(), length: z.iso.duration() }),
  zones: z.object({ offset: z.iso.datetime({ offset: true }), local: z.iso.datetime({ local: true }) }),
  identifiers: z.object({ a: z.uuid(), b: z.uuidv7(), c: z.guid(), d: z.nanoid(), e: z.ulid(), f: z.cuid2() }),
  links: z.object({ home: z.url(), host: z.hostname(), phone: z.e164() }),
  hosts: z.object({ v4: z.ipv4(), v6: z.ipv6(), net: z.cidrv4() }),
  texts: z.object({
    code: z.string().regex(/^[A-Z]{3}-\d{4}$/),
    file: z.string().startsWith("img_").endsWith(".png").max(12),
    quiet: z.string().lowercase().length(4),
    data: z.base64(),
    size: z.templateLiteral([z.int(), z.enum(["px", "em"])]),
  }),
  shapes: z.object({
    shape: z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("circle"), radius: z.number().positive() }),
      z.object({ kind: z.literal(["square", "cube"]), side: z.number() }),
    ]),
  }),
  unions: z.object({
    id: z.union([z.string(), z.int()]),
    note: z.string().nullish(),
    one: z.xor([z.object({ a: z.boolean() }), z.object({ b: z.null() })]),
  }),
  both: z.intersection(z.object({ a: z.boolean() }), z.object({ b: z.int().min(0).max(9) })),
  tuples: z.object({ pair: z.tuple([z.int(), z.boolean()]), rest: z.tuple([z.null()], z.boolean()) }),
  records: z.object({
    counts: z.record(z.string(), z.int()),
    all: z.record(z.enum(["x", "y"]), z.boolean()),
    some: z.partialRecord(z.enum(["x", "y"]), z.boolean()),
    coded: z.record(z.string().regex(/^[a-z]{2}$/), z.null()),
  }),
  open: z.object({ loose: z.looseObject({ a: z.boolean() }), rest: z.object({ a: z.null() }).catchall(z.boolean()) }),
  described: z.strictObject({
    level: z.enum(["low", "high"]).default("low").describe("How much"),
    point: z.object({ x: z.boolean() }).meta({ id: "Point", title: "A point" }).readonly(),
    anything: z.any(),
  }),
  tree,
};

if (process.argv[2] === "schemas") {
  const schemas = Object.entries(models).map(([name, model]) => [name, z.toJSONSchema(model)]);
  console.log(JSON.stringify(Object.fromEntries(schemas)));
} else {
  const answers = JSON.parse(readFileSync(0, "utf8"));
  for (const [name, model] of Object.entries(models)) {
    for (const text of answers[name]) {
      try {
        model.parse(JSON.parse(text));
      } catch (error) {
        console.log(text, error.message);
      }
    }
  }
}
