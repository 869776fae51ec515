-- Whether a row's item is carried at a location: a barcode as its parent and, where stock moves, a pack as its components.
CREATE FUNCTION backroom.is_ranged(location bigint, code text, moves_stock boolean) RETURNS boolean LANGUAGE sql STABLE
RETURN (SELECT bool_and(EXISTS (SELECT FROM rms.item_loc l WHERE l.loc = location AND l.item = coalesce(p.item, i.item_parent, i.item)))
          FROM rms.item_master i LEFT JOIN rms.packitem p ON moves_stock AND p.pack_no = coalesce(i.item_parent, i.item)
         WHERE i.item = code COLLATE "C");

-- The master data that each built-in rejection waits for.
DO $do$
DECLARE
    feed text;
    site record;
    path record;
BEGIN
    FOREACH feed IN ARRAY '{if_pack_item,if_item_loc,if_order,if_price_change,if_tran_data,if_receipt,if_transfer,if_inv_adj,if_stock_count}'::text[] LOOP
        CALL backroom.await_master(feed, 'ITEM_NOT_FOUND', '{item}', 'rms.item_master', '{item}');
    END LOOP;
    CALL backroom.await_master('if_item', 'PARENT_NOT_FOUND', '{item_parent}', 'rms.item_master', '{item}');
    CALL backroom.await_master('if_pack_item', 'PACK_NOT_FOUND', '{pack_no}', 'rms.item_master', '{item}');
    CALL backroom.await_master('if_item_loc', 'STORE_NOT_FOUND', '{loc}', 'rms.store', '{store}');
    CALL backroom.await_master('if_price_change', 'STORE_NOT_FOUND', '{loc}', 'rms.store', '{store}');
    CALL backroom.await_master('if_order', 'SUPPLIER_NOT_ACTIVE', '{supplier}', 'rms.sups', '{supplier,status}',
        $$r.supplier = m.supplier AND m.status = 'A'$$, on_update => true);
    CALL backroom.await_master('if_receipt', 'ORDER_NOT_FOUND', '{order_no}', 'rms.ordhead', '{order_no}');
    CALL backroom.await_master('if_receipt', 'NOT_ON_ORDER', '{order_no,loc}', 'rms.ordloc', '{order_no,loc,item}',
        'r.order_no = m.order_no AND r.loc = m.loc AND m.item = (SELECT coalesce(i.item_parent, i.item) FROM rms.item_master i WHERE i.item = r.item)');
    -- Which currency lacks a rate is known only to the judge, which names it in the detail.
    FOREACH feed IN ARRAY '{if_receipt,if_transfer}'::text[] LOOP
        CALL backroom.await_master(feed, 'RATE_NOT_FOUND', ARRAY[$$substring(error_detail, '[A-Z]{3}') COLLATE "C"$$], 'rms.currency_rates', '{currency_code,effective_date}',
            $$substring(r.error_detail, '[A-Z]{3}') COLLATE "C" = m.currency_code AND r.tran_date >= m.effective_date$$);
    END LOOP;

    -- A transfer needs both of its ends, and either may be the last to arrive.
    FOR site IN SELECT * FROM (VALUES
        ('if_order', 'loc', 'loc', false), ('if_price_change', 'loc', 'loc', false), ('if_tran_data', 'store', 'store', true),
        ('if_receipt', 'loc', 'loc', true), ('if_inv_adj', 'loc', 'loc', true), ('if_stock_count', 'loc', 'loc', true),
        ('if_transfer', 'from_loc', 'to_loc', true), ('if_transfer', 'to_loc', 'from_loc', true)) s (feed, loc, other_end, moves_stock)
    LOOP
        IF site.feed <> 'if_price_change' THEN
            CALL backroom.await_master(site.feed, 'STORE_NOT_ACTIVE', ARRAY[site.loc], 'rms.store', '{store,status}',
                format($$r.%s = m.store AND m.status = 'A' AND EXISTS (SELECT FROM rms.store s WHERE s.store = r.%s AND s.status = 'A')$$, site.loc, site.other_end),
                on_update => true);
        END IF;
        FOR path IN SELECT * FROM (VALUES
            ('rms.item_loc', '{loc,item}', '', 'r.item = m.item AND r.%s = m.loc', false),
            ('rms.item_loc', '{loc,item}', 'JOIN rms.item_master barcode ON barcode.item_parent = m.item', 'r.item = barcode.item AND r.%s = m.loc', false),
            ('rms.item_loc', '{loc,item}', 'JOIN rms.packitem p ON p.item = m.item', 'r.item = p.pack_no AND r.%s = m.loc', true),
            ('rms.item_loc', '{loc,item}', 'JOIN rms.packitem p ON p.item = m.item JOIN rms.item_master barcode ON barcode.item_parent = p.pack_no',
                'r.item = barcode.item AND r.%s = m.loc', true),
            -- An item can become a pack, or a barcode of another item, after it has sold.
            ('rms.packitem', '{pack_no}', '', 'r.item = m.pack_no', true),
            ('rms.packitem', '{pack_no}', 'JOIN rms.item_master barcode ON barcode.item_parent = m.pack_no', 'r.item = barcode.item', true),
            ('rms.item_master', '{item,item_parent}', '', 'r.item = m.item AND m.item_parent IS NOT NULL', false)) p (master, columns, via, matches, for_packs)
            WHERE site.moves_stock OR NOT for_packs
        LOOP
            CALL backroom.await_master(site.feed, 'ITEM_NOT_RANGED', ARRAY['item', site.loc], path.master::regclass, path.columns::text[],
                format(path.matches, site.loc) || format(' AND backroom.is_ranged(r.%s, r.item, %L)', site.other_end, site.moves_stock),
                path.via, on_update => path.master = 'rms.item_master');
        END LOOP;
    END LOOP;
END $do$;
CREATE INDEX ON backroom.if_order_rejected (order_no);

-- What saposupld has posted, kept as it posts: tran_data has no index to add it up by.
CREATE TABLE backroom.posted_day (
    tran_date      date NOT NULL,
    store          bigint NOT NULL,
    lines          bigint NOT NULL,
    first_datetime timestamptz, -- when its first line was staged
    units          numeric NOT NULL,
    value          numeric NOT NULL
) WITH (fillfactor = 80);
CREATE UNIQUE INDEX ON backroom.posted_day (tran_date DESC, store);

-- Sales can be rejected by the million, so their indexes also carry what people filter on.
DROP INDEX backroom.if_tran_data_rejected_tran_data_id_error_batch_id_idx, backroom.if_tran_data_rejected_error_code_tran_data_id_idx;
CREATE INDEX ON backroom.if_tran_data_rejected (tran_data_id, error_batch_id, store, item);
CREATE INDEX ON backroom.if_tran_data_rejected (error_code, tran_data_id, store, item);
CREATE INDEX ON backroom.if_tran_data_rejected (tran_date, store);

CREATE TABLE rms.store_close (
    store          bigint NOT NULL REFERENCES rms.store,
    tran_date      date NOT NULL,
    total_lines    bigint CHECK (total_lines >= 0),
    total_units    numeric(20,4),
    total_retail   numeric(20,4),
    close_datetime timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (store, tran_date)
);
CREATE INDEX ON rms.store_close (tran_date DESC, store);

CALL backroom.create_staging_table('if_store_day', 'store_day_id', 'status', $$
    store        bigint,
    tran_date    date,
    total_lines  bigint,
    total_units  numeric(20,4),
    total_retail numeric(20,4)$$);
CREATE INDEX ON backroom.if_store_day_rejected (store, tran_date);
CALL backroom.await_master('if_store_day', 'STORE_NOT_FOUND', '{store}', 'rms.store', '{store}');

-- The store days that need attention, as last reviewed. A silent one is kept until the store is heard from.
CREATE TABLE backroom.store_finding (
    tran_date      date NOT NULL,
    store          bigint NOT NULL,
    verdict        text NOT NULL CHECK (verdict IN ('silent', 'mismatch', 'missing_close')),
    received_lines bigint NOT NULL,
    received_units numeric NOT NULL,
    received_value numeric NOT NULL,
    closed_lines   bigint,
    closed_units   numeric,
    closed_value   numeric,
    recent         boolean NOT NULL DEFAULT true -- the others show only in store_days
);
CREATE UNIQUE INDEX ON backroom.store_finding (tran_date DESC, store);

-- History is read in the order of the result, so a page costs the same however much there is. That takes both ORDER BYs.
CREATE VIEW backroom.store_days AS
WITH unposted AS NOT MATERIALIZED (
    SELECT tran_date, store, status, error_code, nullif(quantity, 'NaN') AS units,
           nullif(coalesce(total_retail, round(quantity * unit_retail - coalesce(discount_amount, 0), 4)), 'NaN') AS value
      FROM rms.if_tran_data
), parts (tran_date, store, kind, lines, units, value, closed) AS (
    SELECT tran_date, store, 'posted', lines, units, value, NULL::timestamptz FROM backroom.posted_day
    UNION ALL
    SELECT tran_date, store, 'waiting', count(*), sum(units), sum(value), NULL FROM unposted WHERE status <> 'R' OR status IS NULL GROUP BY 1, 2
    UNION ALL
    SELECT tran_date, store, CASE error_code WHEN 'DUPLICATE' THEN 'duplicate' ELSE 'rejected' END, count(*), sum(units), sum(value), NULL
      FROM unposted WHERE status = 'R' GROUP BY 1, 2, 3
    UNION ALL
    SELECT CASE staging_table WHEN 'if_tran_data' THEN left(as_read->>'tran_date', 10)::date END, store, 'rejected', count(*),
           sum((as_read->>'quantity')::numeric),
           sum(coalesce((as_read->>'total_retail')::numeric,
               round((as_read->>'quantity')::numeric * (as_read->>'unit_retail')::numeric - coalesce((as_read->>'discount_amount')::numeric, 0), 4))), NULL
      FROM rms.unreadable_row WHERE staging_table = 'if_tran_data' GROUP BY 1, 2
    UNION ALL
    SELECT tran_date, store, 'close', total_lines, total_units, total_retail, close_datetime FROM rms.store_close
    UNION ALL -- a store has closed as soon as it says so, whenever store_day_upload runs
    SELECT tran_date, store, 'new close',
           (array_agg(total_lines ORDER BY store_day_id DESC) FILTER (WHERE total_lines IS NOT NULL))[1],
           (array_agg(total_units ORDER BY store_day_id DESC) FILTER (WHERE total_units IS NOT NULL))[1],
           (array_agg(total_retail ORDER BY store_day_id DESC) FILTER (WHERE total_retail IS NOT NULL))[1], coalesce(min(create_datetime), now())
      FROM backroom.if_store_day_waiting GROUP BY 1, 2
    UNION ALL
    SELECT tran_date, store, verdict, NULL::bigint, NULL::numeric, NULL::numeric, NULL FROM backroom.store_finding
), days AS (
    SELECT tran_date, store,
           coalesce(sum(lines) FILTER (WHERE kind = 'waiting'), 0)::bigint AS waiting_lines,
           coalesce(sum(units) FILTER (WHERE kind = 'waiting'), 0) AS waiting_units,
           coalesce(sum(value) FILTER (WHERE kind = 'waiting'), 0) AS waiting_value,
           coalesce(sum(lines) FILTER (WHERE kind = 'posted'), 0)::bigint AS posted_lines,
           coalesce(sum(units) FILTER (WHERE kind = 'posted'), 0) AS posted_units,
           coalesce(sum(value) FILTER (WHERE kind = 'posted'), 0) AS posted_value,
           coalesce(sum(lines) FILTER (WHERE kind IN ('rejected', 'duplicate')), 0)::bigint AS rejected_lines,
           coalesce(sum(units) FILTER (WHERE kind IN ('rejected', 'duplicate')), 0) AS rejected_units,
           coalesce(sum(value) FILTER (WHERE kind IN ('rejected', 'duplicate')), 0) AS rejected_value,
           coalesce(sum(lines) FILTER (WHERE kind = 'duplicate'), 0)::bigint AS duplicate_lines,
           coalesce(sum(lines) FILTER (WHERE kind IN ('waiting', 'posted', 'rejected')), 0)::bigint AS received_lines,
           coalesce(sum(units) FILTER (WHERE kind IN ('waiting', 'posted', 'rejected')), 0) AS received_units,
           coalesce(sum(value) FILTER (WHERE kind IN ('waiting', 'posted', 'rejected')), 0) AS received_value,
           coalesce(min(lines) FILTER (WHERE kind = 'new close'), min(lines) FILTER (WHERE kind = 'close')) AS closed_lines,
           coalesce(min(units) FILTER (WHERE kind = 'new close'), min(units) FILTER (WHERE kind = 'close')) AS closed_units,
           coalesce(min(value) FILTER (WHERE kind = 'new close'), min(value) FILTER (WHERE kind = 'close')) AS closed_value,
           min(closed) AS close_datetime, bool_or(kind = 'silent') AS silent
      FROM parts WHERE isfinite(tran_date) AND store IS NOT NULL
     GROUP BY tran_date, store ORDER BY tran_date DESC, store
)
SELECT d.*, CASE
       WHEN closed_lines <> received_lines OR closed_units <> received_units OR closed_value <> received_value THEN 'mismatch'
       WHEN close_datetime IS NOT NULL THEN 'matched'
       WHEN silent AND received_lines + duplicate_lines = 0 THEN 'silent'
       WHEN tran_date >= (SELECT backroom.today()) THEN 'open'
       -- A store that closes after midnight has until 2 hours past its latest close of the week before.
       -- Closes that came over a day late, as loaded history does, show no habit.
       WHEN tran_date = (SELECT backroom.today() - 1) AND (
            SELECT true FROM rms.store_close c, LATERAL (SELECT c.close_datetime + (d.tran_date - c.tran_date) * interval '24 hours' AS due) usual
             WHERE c.store = d.store AND c.tran_date BETWEEN d.tran_date - 7 AND d.tran_date - 1
               AND due > now() - interval '2 hours'
               AND due AT TIME ZONE (SELECT coalesce(time_zone, 'UTC') FROM rms.system_options) < d.tran_date + 2 LIMIT 1) THEN 'open'
       WHEN coalesce((SELECT true FROM rms.store_close c WHERE c.tran_date = d.tran_date LIMIT 1),
                     (SELECT true FROM rms.store_close c WHERE c.store = d.store AND c.tran_date < d.tran_date AND c.tran_date >= d.tran_date - interval '7 days' LIMIT 1),
                     tran_date IN (SELECT tran_date FROM backroom.if_store_day_waiting)) THEN 'missing_close'
       ELSE 'unchecked' END AS verdict
  FROM days d ORDER BY tran_date DESC, store;
