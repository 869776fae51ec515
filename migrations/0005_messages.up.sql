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

-- However its rejection is deleted, a message stops holding the later ones.
CREATE FUNCTION backroom.discard_messages() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE rms.message SET status = 'discarded', body = NULL
     WHERE load_id IN (SELECT load_id FROM old_rows) AND status IN ('parked', 'held');
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION backroom.discard_messages FROM PUBLIC;

CREATE TRIGGER message_deleted AFTER DELETE ON rms.unreadable_row REFERENCING OLD TABLE AS old_rows
    EXECUTE FUNCTION backroom.discard_messages();
