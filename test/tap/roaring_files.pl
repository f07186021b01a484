# The sample files of the Roaring format's specification, which another implementation wrote.

use v5.20;
use warnings;

use AsofTest qw(start_node query error_of);
use Test::More;

my $data  = $ENV{ASOF_DATA} // '';
my @names = qw(bitmapwithoutruns.bin bitmapwithruns.bin);
if (grep { !-f "$data/roaring/$_" } @names) {
    plan skip_all => 'ASOF_DATA names no directory with the Roaring samples';
}

my $node = start_node('main');
query($node, <<'SQL');
CREATE TABLE expected AS
  SELECT o, row_number() OVER (ORDER BY o) - 1 AS rank FROM generate_series(0::bigint, 799999) o
  WHERE (o < 100000 AND o % 1000 = 0) OR (o BETWEEN 300000 AND 599999 AND o % 3 = 0) OR o >= 700000;
SQL

for my $name (@names) {
    my $read = "SELECT pg_read_binary_file('$data/roaring/$name') AS bitmap \\gset\n";
    is(query($node, $read . <<'SQL'), '200100|t', "$name has the offsets");
SELECT count(*), array_agg(o ORDER BY o) = asof.bitmap_values(:'bitmap') FROM expected
SQL
    is(query($node, $read . <<'SQL'), 0, "$name has the ranks");
SELECT count(*) FROM generate_series(0::bigint, 810000) o LEFT JOIN expected USING (o)
WHERE asof.overlay_rank(:'bitmap', o) IS DISTINCT FROM rank
SQL
    like(error_of($node, $read . <<'SQL'), qr/22P03/, "$name is refused without its last byte");
SELECT asof.bitmap_values(substr(:'bitmap'::bytea, 1, length(:'bitmap'::bytea) - 1))
SQL
}

is(query($node, <<"SQL"), 't', 'asof.bitmap writes the file with runs, byte for byte');
SELECT asof.bitmap(array_agg(o)) = pg_read_binary_file('$data/roaring/bitmapwithruns.bin')
FROM expected
SQL

done_testing();
