// Posts a till's sales, runs the batch that promotes them and prints what was rejected.
// It reads BACKROOM_URL, BACKROOM_CLIENT_ID and BACKROOM_CLIENT_SECRET. The client must be an operator or admin.
import { createBackroom, type Schemas } from "backroom-client";

const backroom = createBackroom({
  url: process.env.BACKROOM_URL ?? "http://127.0.0.1:8080",
  auth: { id: process.env.BACKROOM_CLIENT_ID ?? "", secret: process.env.BACKROOM_CLIENT_SECRET ?? "" },
});

// Decimals are strings, so that no float touches them.
const items: Schemas["IfTranDataInput"][] = [
  { store: 1, tran_date: "2026-03-14", item: "A", quantity: "2", unit_retail: "19.99" },
  { store: 1, tran_date: "2026-03-14", item: "NO-SUCH-ITEM", quantity: "1", unit_retail: "5" },
];

// The key names this upload, so sending it again, as after a timeout, posts nothing twice.
const staged = await backroom.POST("/ords/rms/if_tran_data/bulk", {
  params: { header: { "Idempotency-Key": "typescript-example-store-1-2026-03-14" } },
  body: { items },
});
if (!staged.data) throw new Error(`post sales: ${JSON.stringify(staged.error)}`);
const receipt = staged.data;
console.log(`load ${receipt.load_id}: ${receipt.rows_staged} staged, ${receipt.rows_refused} refused`);

const ran = await backroom.POST("/ords/rms/batches/", { params: { query: { wait: true } }, body: { program: "saposupld" } });
if (ran.data?.status !== "completed") throw new Error(`run saposupld: ${JSON.stringify(ran.data ?? ran.error)}`);
console.log(`batch ${ran.data.batch_id}: ${ran.data.rows_promoted} promoted, ${ran.data.rows_rejected} rejected`);

const query: { q: string; cursor?: string } = { q: JSON.stringify({ load_id: receipt.load_id }), cursor: "start" };
while (query.cursor) {
  const page = await backroom.GET("/ords/rms/rejections/", { params: { query } });
  if (!page.data) throw new Error(`read rejections: ${JSON.stringify(page.error)}`);
  for (const rejection of page.data.items) console.log(`rejected ${rejection.error_code}: ${rejection.error_detail}`);
  query.cursor = page.data.next_cursor;
}
