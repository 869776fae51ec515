-- Lists the item-locations that may have a need even if they have sold nothing. Open orders only add to net stock,
-- so any other is passed over. One pass for all departments costs a fraction of finding each row's stock by key.
INSERT INTO backroom.repl_low
SELECT loc, item FROM rms.item_loc JOIN rms.item_loc_soh USING (loc, item)
 WHERE repl_method IS NOT NULL
   AND stock_on_hand < CASE repl_method WHEN 'C' THEN max_stock WHEN 'M' THEN min_stock ELSE 0 END
