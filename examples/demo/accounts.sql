-- Balances of accounts, 100 changes to a checkpoint. A NULL balance closes the account.
SELECT :rows / 5 + 1 AS accounts, :rows / 200 AS middle \gset
CREATE TEMP TABLE source AS
  SELECT DISTINCT ON (checkpoint, account) *
  FROM (SELECT md5((abs(hashint8(i)::bigint) % :accounts)::text)::uuid AS account,
               i / 100 AS checkpoint,
               CASE WHEN i % 50 <> 49 THEN abs(hashint8(-i)::bigint) % 1000000 END AS balance
        FROM generate_series(0::bigint, :rows - 1) i) changes
  ORDER BY checkpoint, account;

\echo
\set ECHO queries
CREATE FOREIGN TABLE balances (
  account    uuid      OPTIONS (role 'key'),
  checkpoint bigint    OPTIONS (role 'checkpoint'),
  balance    bigint    OPTIONS (role 'tombstone_if_null'),
  valid      int8range OPTIONS (role 'valid')
) SERVER asof;
CREATE TABLE plain (account uuid, checkpoint bigint, balance bigint);
CREATE UNIQUE INDEX ON plain (account, checkpoint DESC) INCLUDE (balance);
CREATE INDEX ON plain (checkpoint);
\set ECHO none

CALL demo.load('balances', 'plain');
VACUUM ANALYZE plain;
ANALYZE balances;
SELECT account FROM source WHERE checkpoint = 0 LIMIT 1 \gset
SELECT array(SELECT md5(i::text)::uuid FROM generate_series(0, 499) i) AS batch \gset
CREATE TABLE payments AS
  SELECT md5((i % :accounts)::text)::uuid AS account, abs(hashint8(i)::bigint) % (2 * :middle + 1) AS at
  FROM generate_series(1, :rows / 10) i;
VACUUM ANALYZE payments;

\echo
\set ECHO queries
SELECT * FROM balances WHERE account = :'account' ORDER BY checkpoint LIMIT 10;
SELECT * FROM balances WHERE account = :'account' AND asof.at(valid, :middle);
SELECT count(*), sum(balance) FROM balances WHERE asof.at(valid, :middle);
\set ECHO none

CALL demo.compare('one account as of a checkpoint',
  format('SELECT balance FROM balances WHERE account = %L AND asof.at(valid, %s)',
         :'account', :middle),
  format('SELECT * FROM (SELECT balance FROM plain WHERE account = %L AND checkpoint <= %s
                         ORDER BY checkpoint DESC LIMIT 1) last WHERE balance IS NOT NULL',
         :'account', :middle));

CALL demo.compare('500 accounts as of a checkpoint',
  format('SELECT account, balance FROM balances WHERE account = ANY (%L) AND asof.at(valid, %s)',
         :'batch', :middle),
  format('SELECT wanted, balance FROM unnest(%L::uuid[]) wanted,
            LATERAL (SELECT balance FROM plain WHERE account = wanted AND checkpoint <= %s
                     ORDER BY checkpoint DESC LIMIT 1) last WHERE balance IS NOT NULL',
         :'batch', :middle));

CALL demo.compare('total of all accounts as of a checkpoint',
  format('SELECT count(*), sum(balance) FROM balances WHERE asof.at(valid, %s)', :middle),
  format('SELECT count(balance), sum(balance)
          FROM (SELECT DISTINCT ON (account) balance FROM plain WHERE checkpoint <= %s
                ORDER BY account, checkpoint DESC) last', :middle));

CALL demo.compare('as-of join: the balance at each payment',
  'SELECT p.at, b.balance FROM payments p JOIN balances b ON b.account = p.account AND b.valid @> p.at',
  'SELECT p.at, balance FROM payments p,
     LATERAL (SELECT balance FROM plain WHERE account = p.account AND checkpoint <= p.at
              ORDER BY checkpoint DESC LIMIT 1) last WHERE balance IS NOT NULL');

\echo Both tables gave the same rows for each of these queries:
TABLE demo.report;
