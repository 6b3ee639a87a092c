// Usage: node fill.cjs DATABASE TABLE < records.jsonl
// Replaces the table's one row with the records, which take their system fields from it.
// Inserting them through the API would take minutes.
const Database = require("better-sqlite3");
const [file, table] = process.argv.slice(2);
const db = new Database(file);
const model = db.prepare(`SELECT * FROM "${table}"`).get();
const columns = Object.keys(model);
const insert = db.prepare(`INSERT INTO "${table}" ("${columns.join('","')}") VALUES (${columns.map(() => "?")})`);
db.transaction(() => {
  db.exec(`DELETE FROM "${table}"`);
  for (const line of require("node:fs").readFileSync(0, "utf8").trim().split("\n")) {
    const row = { ...model, ...JSON.parse(line) };
    insert.run(columns.map((name) => (typeof row[name] === "boolean" ? Number(row[name]) : row[name])));
  }
})();
db.exec("ANALYZE");
db.close();
