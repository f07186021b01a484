# Hash partitions by key, both local and as shards behind postgres_fdw, against one plain table.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(start_node query error_of);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('main');
my ($host, $port) = ($node->host, $node->port);

sub history_table ($name) {
    return "CREATE FOREIGN TABLE $name (id bigint OPTIONS (role 'key'), cp bigint OPTIONS (role 'checkpoint'),"
      . " n integer OPTIONS (role 'tombstone_if_null'), valid int8range OPTIONS (role 'valid')) SERVER asof;";
}

query($node, <<'SQL');
CREATE EXTENSION postgres_fdw;
CREATE TABLE local (id bigint, cp bigint, n integer, valid int8range) PARTITION BY HASH (id);
CREATE TABLE remote (LIKE local) PARTITION BY HASH (id);
CREATE TABLE model (id bigint, cp bigint, n integer, PRIMARY KEY (id, cp));
CREATE VIEW expected AS
  SELECT *, CASE WHEN n IS NULL THEN 'empty'
                 ELSE int8range(cp, lead(cp) OVER (PARTITION BY id ORDER BY cp)) END AS valid
  FROM model;
CREATE TABLE probes AS SELECT i * 7::bigint AS id, i % 9::bigint AS at FROM generate_series(1, 20) i;
ANALYZE probes;
SQL
for my $i (0, 1) {
    my $bound = "FOR VALUES WITH (MODULUS 2, REMAINDER $i)";
    query($node, "CREATE DATABASE shard$i;\n\\connect shard$i\nCREATE EXTENSION asof_fdw;" . history_table('events'));
    query($node, history_table("local$i") . <<"SQL");
ALTER TABLE local ATTACH PARTITION local$i $bound;
CREATE SERVER shard$i FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
  host '$host', port '$port', dbname 'shard$i',
  batch_size '1000', use_remote_estimate 'true', async_capable 'true');
CREATE USER MAPPING FOR CURRENT_USER SERVER shard$i;
CREATE FOREIGN TABLE remote$i PARTITION OF remote $bound SERVER shard$i OPTIONS (table_name 'events');
SQL
}

# Rows are written to the model and read from its view.
sub agree ($sql) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $wanted = query($node, $sql =~ s/\bT\b/$sql =~ m{^SELECT} ? 'expected' : 'model'/ger);
    die "no rows: $sql" if $wanted eq '';
    return is_deeply([ map { query($node, $sql =~ s/\bT\b/$_/gr) } qw(local remote) ], [ $wanted, $wanted ], $sql);
}

agree("WITH rows AS ($_ RETURNING id, cp, n) SELECT count(*), sum(id + cp), sum(n) FROM rows") for
  'INSERT INTO T SELECT i % 500, i / 500, nullif(i % 13, 0) FROM generate_series(0, 1999) i',
  'INSERT INTO T SELECT i, 3 + i % 2, 1 FROM generate_series(1, 100) i ON CONFLICT DO NOTHING',
  'UPDATE T SET n = n + 100 WHERE id % 5 = 0 AND cp > 1',
  'DELETE FROM T WHERE id = 14 AND cp = 1';
agree("INSERT INTO T SELECT i, 6, i FROM generate_series(1, 3000) i; SELECT count(*) FROM T");
agree("COPY T (id, cp, n) FROM stdin;\n7\t8\t1\n8\t8\t\\N\n\\.\nSELECT count(*) FROM T");
agree('BEGIN; INSERT INTO T VALUES (1, 9, 0), (2, 9, 0), (3, 9, 0); ROLLBACK; SELECT count(*) FROM T');
like(error_of($node, "INSERT INTO $_ VALUES (7, 8, 2)"), qr/23505/, "$_: a duplicate is refused") for qw(local remote);
# postgres_fdw would name each row by its ctid.
like(error_of($node, 'DELETE FROM remote WHERE random() < 2'), qr/0A000.*has no ctid/,
    'a change that cannot be sent whole is refused');

my $join = 'FROM probes p JOIN T t ON t.id = p.id AND asof.at(t.valid, p.at)';
agree($_) for
  'SELECT * FROM T ORDER BY id, cp',
  'SELECT count(*), sum(n) FROM T WHERE asof.at(valid, 2)',
  "SELECT * FROM T WHERE id = ANY ('{7, 8, 14, 15, 9999}') AND valid @> 5::bigint ORDER BY id",
  'SELECT * FROM T WHERE id > 20 AND asof.at(valid, 8) ORDER BY id LIMIT 5',
  "SELECT t.* $join ORDER BY t.id";

sub plan_of ($sql, $first = '') { return query($node, "$first; EXPLAIN (VERBOSE, COSTS OFF) $sql"); }

sub reaches ($sql, $first, $partitions, %tests) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    for my $table (qw(local remote)) {
        my $plan = plan_of(map { s/\bT\b/$table/gr } $sql, $first);
        my @tested = $plan =~ /$tests{$table}/g;
        my %named = map { $_ => 1 } $plan =~ /public\.($table\d)/g;
        is(keys(%named) . ' ' . @tested, "$partitions $partitions", "$table: $sql is tested in $partitions")
          or diag $plan;
    }
    return;
}

my %both = (local => qr/Key Cond: .*id = .*\n\s*As Of: /, remote => qr/Remote SQL: (?=.*id = ).*valid @> /);
my $generic = 'SET plan_cache_mode = force_generic_plan; PREPARE q AS';
reaches('SELECT n FROM T WHERE id = 7 AND asof.at(valid, 5)',              '', 1, %both);
reaches('SELECT n FROM T WHERE id = 7 AND valid @> 5::bigint',             '', 1, %both);
reaches("SELECT n FROM T WHERE id = ANY ('{1,2,3,4}') AND asof.at(valid, 5)", '', 2, %both);
reaches('SELECT n FROM T WHERE id = 7 AND asof.at(valid, (SELECT max(at) FROM probes))', '', 1, %both);
reaches('EXECUTE q(7, 5)', "$generic SELECT n FROM T WHERE id = \$1 AND asof.at(valid, \$2)", 1, %both);
reaches("EXECUTE q('{1,2,3,4}', 5)", "$generic SELECT n FROM T WHERE id = ANY (\$1) AND asof.at(valid, \$2)", 2, %both);
reaches('UPDATE T SET n = 0 WHERE id = 7 AND asof.at(valid, 5)', '', 1, %both);
reaches('DELETE FROM T WHERE id = 7 AND valid @> 5::bigint',     '', 1, %both);
reaches("SELECT n $join", 'SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off', 2,
    %both, remote => qr/Remote SQL: (?=.*\bid\b.*\bid\b).*valid @> \$/);
reaches('SELECT sum(n) FROM T WHERE asof.at(valid, 5)', '', 2,
    local => qr/As Of: /, remote => qr/Remote SQL: .*valid @> /);

# What a shard makes of the query that it is sent.
query($node, "ALTER DATABASE shard$_ SET session_preload_libraries = auto_explain;"
      . "ALTER DATABASE shard$_ SET auto_explain.log_min_duration = 0") for 0, 1;
my $offset = -s $node->logfile;
query($node, "$generic SELECT n FROM remote WHERE id = \$1 AND asof.at(valid, \$2); EXECUTE q(7, 5)");
$node->wait_for_log('Foreign Scan on events', $offset);
like(slurp_file($node->logfile, $offset), $both{local}, 'a shard answers both tests in its scan');

query($node, "SELECT asof.prune('events', 3)", "shard$_") for 0, 1;
like(error_of($node, 'SELECT FROM remote WHERE asof.at(valid, 2)'), qr/55000.*horizon 3/, "a shard's horizon holds");
agree('SELECT count(*), sum(n) FROM T WHERE asof.at(valid, 3)');
agree('TRUNCATE T; SELECT count(*) FROM T');

done_testing();
