// `mayi serve`, and invented arguments for its durable tools.

import assert from "node:assert/strict";
import { connect } from "./hosts.js";
import { World } from "./world.js";

/** A host on `mayi serve`. `use(tool, args)` gives a structured result, and `refused` an error's text. */
export async function serve(t, { world = new World(t), options = [], ...setup } = {}) {
  const host = await connect(world, { options: ["--no-open", ...options], ...setup });
  // Once they have the list, the SDKs check each result against its output schema.
  const { tools } = await host.client.listTools();
  const use = async (tool, args) => {
    const { isError, content, structuredContent } = await host.call(`elicit_${tool}`, args);
    assert.ok(!isError, content[0].text);
    assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    return structuredContent;
  };
  const refused = async (tool, args) => {
    const { isError, content } = await host.call(`elicit_${tool}`, args);
    assert.ok(isError, content[0].text);
    return content[0].text;
  };
  return { world, host, tools, use, refused };
}

export const APPROVAL = {
  message: "Order these parts for the north workshop?",
  context: {
    supplier: "Bolts & <Nuts>",
    lines: [
      { part: "M8 bolt", count: 400, price: 0.12 },
      { part: "Torque wrench", count: 2, price: 89.5 },
    ],
  },
  displayTemplate: `<style>table { width: 100%; border-collapse: collapse } th { text-align: left }
    td { border-top: 1px solid #ccc; padding: 4px 0 }</style><h3 style="margin-top: 0">{{ context.supplier }}</h3>
    <table><tr><th>Part<th>Count<th>Total{% for line in context.lines %}
    <tr><td>{{ line.part }}<td>{{ line.count }}<td>{{ line.count | times: line.price | round: 2 }} EUR{% endfor %}</table>`,
  requestedSchema: { type: "object", properties: { note: { type: "string", title: "Note", maxLength: 20 } } },
  labels: { submit: "Place the order" },
};

export const SELECTION = {
  message: "Which depots get the spare parts?",
  options: Array.from({ length: 30 }, (_, at) => ({
    id: `D-${at + 1}`,
    name: `Depot ${at + 1}`,
    region: ["North", "East & coast", "South"][at % 3],
    stock: (at * 37) % 200,
  })),
  maxSelections: 2,
  headingTemplate: "<th>Depot</th><th>Region</th>",
  rowTemplate: "<td><b>{{ option.name }}</b></td><td>{{ option.region }}</td>",
  hoverTemplate: "{{ option.stock }} in stock",
  css: "td { color: red }",
};

export const PROPOSAL = {
  message: "Update the record of the north depot?",
  requestedSchema: {
    type: "object",
    properties: {
      name: { type: "string", title: "Name", default: "North depot" },
      bays: { type: "integer", title: "Loading bays", minimum: 1, default: 12 },
      site: { type: "string", title: "Website", format: "uri", default: "https://depot.example/north" },
      days: {
        type: "array",
        title: "Open on",
        items: { enum: ["Mon", "Wed", "Fri"] },
        default: ["Mon", "Fri"],
      },
      gate: { type: ["string", "null"], title: "Gate", default: "B" },
    },
    required: ["name", "gate"],
  },
  fields: {
    name: { current: "North depot" },
    bays: { current: 8, sources: { survey: 12, plan: 14 } },
    site: { current: null },
    days: { current: ["Mon"], sources: { plan: ["Wed"] } },
    gate: { current: "B" },
  },
  columns: {
    current: { label: "On file" },
    sources: [
      { key: "survey", label: "Survey" },
      { key: "plan", label: "Site plan" },
    ],
  },
};
