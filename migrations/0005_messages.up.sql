-- Messages that could not be staged when they came. Each is a load of one row in
-- rms.unreadable_row, so that rejections and loads account for it like any other.
CREATE TABLE rms.message (
    load_id         bigint PRIMARY KEY,
    position        bigint NOT NULL, -- its turn; a correction takes that of the message it replaces
    staged_load_id  bigint,
    create_datetime timestamptz NOT NULL DEFAULT now(),
    status          text COLLATE "C" NOT NULL CHECK (status IN ('parked', 'held', 'staged', 'corrected', 'discarded')),
    client_id       text COLLATE "C" NOT NULL,
    message_id      text COLLATE "C" NOT NULL,
    family          text COLLATE "C" NOT NULL,
    type            text COLLATE "C" NOT NULL,
    object_id       text COLLATE "C" NOT NULL,
    lane            bytea NOT NULL, -- the same for a client's messages that must keep their order
    content_hash    bytea NOT NULL, -- kept when the message has left, to know a redelivery
    errors          jsonb,
    body            bytea           -- while it is parked or held
);
CREATE INDEX ON rms.message (client_id, message_id);
CREATE INDEX ON rms.message (client_id, lane, position) WHERE status IN ('parked', 'held');

ALTER TABLE rms.unreadable_row ADD error_code text COLLATE "C" NOT NULL DEFAULT 'UNREADABLE';

CREATE OR REPLACE FUNCTION backroom.account_for_unreadable_rows() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
BEGIN
    IF TG_OP IN ('INSERT', 'UPDATE') THEN
        INSERT INTO backroom.tally (staging_table, error_code, added)
        SELECT staging_table, error_code, count(*) FROM new_rows GROUP BY 1, 2;
    END IF;
    IF TG_OP IN ('UPDATE', 'DELETE') THEN
        INSERT INTO backroom.tally (staging_table, error_code, removed)
        SELECT staging_table, error_code, count(*) FROM old_rows GROUP BY 1, 2;
    END IF;
    IF TG_OP = 'DELETE' THEN
        INSERT INTO rms.archived_row (staging_table, row_id, load_id, reason, row_data)
        SELECT staging_table, row_id, load_id, coalesce(nullif(current_setting('backroom.reason', true), ''), 'deleted'), to_jsonb(old_rows)
          FROM old_rows;
        -- However its rejection is deleted, a message stops holding the later ones.
        UPDATE rms.message SET status = 'discarded', body = NULL
         WHERE load_id IN (SELECT load_id FROM old_rows) AND status IN ('parked', 'held');
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER updated AFTER UPDATE ON rms.unreadable_row REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
    EXECUTE FUNCTION backroom.account_for_unreadable_rows();
