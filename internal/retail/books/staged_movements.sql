-- For each item, the locations at which a movement of it is waiting, rejected or unreadable.
WITH sent (loc, item) AS MATERIALIZED (
    SELECT store, item::text FROM rms.if_tran_data
    UNION SELECT loc, item FROM rms.if_receipt
    UNION SELECT unnest(ARRAY[from_loc, to_loc]), item FROM rms.if_transfer
    UNION SELECT loc, item FROM rms.if_inv_adj
    UNION SELECT loc, item FROM rms.if_stock_count
    UNION SELECT unnest(ARRAY[store, (as_read->>'to_loc')::bigint]), item FROM rms.unreadable_row
           WHERE staging_table IN ('if_tran_data', 'if_receipt', 'if_transfer', 'if_inv_adj', 'if_stock_count')
)
-- A row counts for its own code, for a barcode's parent, and for a pack's components.
SELECT moved, array_agg(DISTINCT loc ORDER BY loc)
  FROM sent
  JOIN rms.item_master i USING (item)
  LEFT JOIN rms.packitem p ON p.pack_no = coalesce(i.item_parent, i.item)
  LEFT JOIN rms.item_master component ON component.item = p.item,
       unnest(ARRAY[i.item, i.item_parent, coalesce(component.item_parent, component.item)]) moved
 WHERE loc IS NOT NULL AND moved IS NOT NULL
 GROUP BY moved
