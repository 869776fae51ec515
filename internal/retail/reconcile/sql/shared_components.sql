-- The items that one pack moves more than once, because another of its components has become their barcode.
SELECT item, max(times) AS most
  FROM (SELECT coalesce(i.item_parent, i.item) AS item, count(*) AS times
          FROM rms.packitem p JOIN rms.item_master i ON i.item = p.item
         GROUP BY p.pack_no, 1 HAVING count(*) > 1) parts
 GROUP BY 1
