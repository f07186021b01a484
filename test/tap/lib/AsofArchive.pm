# What the archive's TAP tests share.
package AsofArchive;

use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest qw(query);
use Exporter 'import';

our @EXPORT_OK = qw(new_database digest_of indexes_of);

sub new_database ($node, $name, $setup) {
    query($node, "CREATE DATABASE $name");
    query($node, "CREATE EXTENSION asof_fdw; $setup", $name);
    return $name;
}

# The count and a hash of a table's rows, and any damage in it.
sub digest_of ($node, $table, $database = 'postgres') {
    return query($node, <<"SQL", $database);
SELECT count(*), sum(hashtextextended(r::text, 0)) FROM $table r;
SELECT * FROM asof.verify('$table');
SQL
}

sub indexes_of ($node, $database = 'postgres') {
    return query($node, <<'SQL', $database);
SELECT * FROM vault.commits ORDER BY checkpoint;
SELECT * FROM vault.objects ORDER BY object_seq;
SQL
}

1;
