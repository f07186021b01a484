# One statement loads far more than it may keep in memory.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(start_node query error_of);
use Test::More;

my $rows = 800_000;

my $node = start_node('main', 'maintenance_work_mem = 2MB', 'work_mem = 1MB', 'jit = off');
query($node, <<"SQL");
CREATE FOREIGN TABLE blobs (
  id      bytea  OPTIONS (role 'key'),
  cp      bigint OPTIONS (role 'checkpoint'),
  payload bytea
) SERVER asof;

-- 232 bytes a row that do not compress, in no key order, four rows to a key.
CREATE VIEW source AS
  SELECT sha256(int8send(i % ($rows / 4))) AS id, i AS cp,
         sha512(int8send(i)) || sha512(int8send(-i)) || sha512(int8send(i << 32)) AS payload
  FROM (SELECT generate_series(1::bigint, $rows) AS i) numbers;
SQL

sub peak_megabytes ($session) {
    my $status = $session->query_safe("SELECT pg_read_file('/proc/self/status', 0, 9999, true)");
    return $status =~ /^VmHWM:\s*(\d+) kB/m ? $1 / 1024 : undef;
}

sub digest ($source) {
    return query($node,
        "SELECT count(*), sum(hashtextextended((id || payload)::text, cp)) FROM $source");
}

my $writer = $node->background_psql('postgres');
my $before = peak_megabytes($writer);
$writer->query_safe('INSERT INTO blobs TABLE source');
SKIP: {
    skip 'the peak memory of a process is unknown here', 1 if !defined $before;
    # The peak includes the shared buffers that the process touched.
    cmp_ok(peak_megabytes($writer) - $before, '<', 2 + 64 + 16, 'memory stays bounded');
}
$writer->quit;

is(digest('blobs'), digest('source'), 'every row is there');
is( query($node, <<'SQL'),
SELECT array_agg(cp ORDER BY cp) FROM blobs WHERE id = sha256(int8send(7::bigint))
SQL
    '{7,200007,400007,600007}', 'a key is found in every part of the load');
is(query($node, "SELECT * FROM asof.verify('blobs')"), '', 'the stored data is sound');

my $ends_as_it_began = <<'SQL';
INSERT INTO blobs SELECT id, cp, payload FROM (
  (TABLE source LIMIT 100000) UNION ALL (TABLE source LIMIT 1)) repeated
SQL
query($node, 'TRUNCATE blobs');
like(error_of($node, $ends_as_it_began), qr/23505/, 'a duplicate far from its original is refused');
is(query($node, 'SELECT count(*) FROM blobs'), 0, 'the refused load leaves no row');
is(query($node, "$ends_as_it_began ON CONFLICT DO NOTHING;\n\\echo :ROW_COUNT"),
    100_000, 'ON CONFLICT DO NOTHING does not count it');
is(digest('blobs'), digest('(TABLE source LIMIT 100000) originals'), 'and stores the rest');

done_testing();
