# Random work on a table, archived along the way: every kept commit restores what the table then
# had, with its overlays, deletions, rewinds, horizon and defaults, and takes the same work again.

use v5.20;
use warnings;
use experimental 'signatures';

use AsofArchive qw(new_database digest_of);
use AsofTest    qw(start_node create_events query error_of);
use PostgreSQL::Test::Utils;
use Test::More;

srand($ENV{ASOF_SEED} // 1);
my $node   = start_node('main');
my $vault  = PostgreSQL::Test::Utils::tempdir();
my $server = "CREATE SERVER vault FOREIGN DATA WRAPPER asof_fdw OPTIONS (url 'file://$vault');";
create_events($node);
query($node, $server);
new_database($node, 'target', $server);

my $checkpoint = 0;

sub insert () {
    my $size = (3, 300, 4000)[ rand 3 ];
    $checkpoint++;
    return <<"SQL";
INSERT INTO events (id, cp, payload)
SELECT i * 7 % 5003, $checkpoint, CASE WHEN (i + $checkpoint) % 9 > 0 THEN md5(i::text) END
FROM generate_series(1, $size) i;
SQL
}

sub some_rows () { return sprintf 'id %% %d = 0', 2 + rand 200 }

my $columns = 0;
my @changes = (
    sub { "UPDATE events SET payload = repeat(cp::text, id::int % 50) WHERE ${\ some_rows()};" },
    sub { "DELETE FROM events WHERE ${\ some_rows()} AND cp % 2 = 0;" },
    sub { insert() . "SELECT asof.rewind('events', ${\ --$checkpoint});" },
    sub { "SELECT asof.prune('events', ${\ ($checkpoint - 2)});" },
    sub { $columns++; "ALTER FOREIGN TABLE events ADD added$columns integer DEFAULT $columns;" },
    sub { "UPDATE events SET payload = NULL WHERE ${\ some_rows()};" },
);

sub state_of ($database) {
    return digest_of($node, 'events', $database) . query($node, <<'SQL', $database);
SELECT row_count, min_checkpoint, max_checkpoint, horizon, rewinds FROM asof.tables
WHERE relation = 'events'::regclass;
SQL
}

my @rounds;
query($node, join q{}, map { insert() } 1 .. 6);
for my $round (0 .. 11) {
    my $work = insert() . $changes[ $round % @changes ]->() . $changes[ rand @changes ]->();
    $work .= "SELECT asof.compact('events');" if $round == 7;
    # In one transaction, so that the archive meets the changes before a merge can fold them in.
    my $id = query($node, <<"SQL") =~ s/.*\n//sr;
BEGIN;
$work
CALL asof.archive('vault', '{events}');
COMMIT;
SELECT quote_literal(id) FROM vault.commits ORDER BY checkpoint DESC LIMIT 1;
SQL
    push @rounds, { work => $work, id => $id, state => state_of('postgres') };
}

query($node, "CALL asof.reclaim('vault', '1 day')");
for my $round (0 .. $#rounds) {
    query($node, <<"SQL", 'target');
DROP FOREIGN TABLE IF EXISTS events;
CALL asof.restore('vault', 'public', $rounds[$round]{id});
SQL
    is(state_of('target'), $rounds[$round]{state}, "commit $round is restored");
    my $next = $rounds[ $round + 1 ] or last;
    query($node, $next->{work}, 'target');
    is(state_of('target'), $next->{state}, 'and goes on as the original did');
}
like(error_of($node, 'INSERT INTO events (id, cp) VALUES (1, 1)', 'target'),
    qr/horizon/, 'the horizon is enforced');

done_testing();
