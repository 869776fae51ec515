CREATE TABLE backroom.client (
    client_id        text COLLATE "C" PRIMARY KEY,
    role             text NOT NULL CHECK (role IN ('feeder', 'viewer', 'operator', 'admin')),
    write_tables     text[] NOT NULL DEFAULT '{}',
    read_tables      text[] NOT NULL DEFAULT '{}',
    stores           bigint[] NOT NULL DEFAULT '{}', -- empty means every store
    layouts          jsonb NOT NULL DEFAULT '{}',    -- by staging table
    salt             bytea NOT NULL,
    secret_hash      bytea NOT NULL,
    old_secret_hash  bytea,
    old_secret_until timestamptz,
    create_datetime  timestamptz NOT NULL DEFAULT now(),
    revoke_datetime  timestamptz
);

CREATE TABLE backroom.token (
    token_hash      bytea PRIMARY KEY,
    client_id       text COLLATE "C" NOT NULL REFERENCES backroom.client,
    secret_hash     bytea NOT NULL, -- a token dies with the secret that bought it
    expire_datetime timestamptz NOT NULL
);
CREATE INDEX ON backroom.token (expire_datetime);

-- An Idempotency-Key and the load or batch that its first request made.
CREATE TABLE backroom.request_key (
    result_id       bigint NOT NULL,
    create_datetime timestamptz NOT NULL DEFAULT now(),
    client_id       text COLLATE "C" NOT NULL,
    key             text COLLATE "C" NOT NULL,
    request_hash    bytea NOT NULL,
    PRIMARY KEY (key, client_id)
);

-- Someone who uses the console.
CREATE TABLE backroom.person (
    name             text COLLATE "C" PRIMARY KEY,
    role             text NOT NULL CHECK (role IN ('viewer', 'operator', 'admin')),
    password_hash    text, -- argon2id; null until one is chosen
    oidc_issuer      text,
    oidc_subject     text,
    create_datetime  timestamptz NOT NULL DEFAULT now(),
    sign_in_datetime timestamptz,
    disable_datetime timestamptz,
    UNIQUE (oidc_issuer, oidc_subject),
    CHECK (password_hash IS NULL OR oidc_issuer IS NULL)
);

-- What a person holds in a cookie or a link. A link is deleted when it is used.
CREATE TABLE backroom.person_token (
    token_hash      bytea PRIMARY KEY,
    name            text COLLATE "C" NOT NULL REFERENCES backroom.person,
    purpose         text NOT NULL CHECK (purpose IN ('session', 'sign_in', 'password')),
    expire_datetime timestamptz NOT NULL
);
CREATE INDEX ON backroom.person_token (name);

-- Recent wrong passwords, for a name or from an address.
CREATE TABLE backroom.sign_in_attempt (
    subject         text COLLATE "C" PRIMARY KEY,
    attempts        int NOT NULL,
    expire_datetime timestamptz NOT NULL
);
CREATE INDEX ON backroom.sign_in_attempt (expire_datetime);
