# Writers have the log's dead rows closed off without waiting for a commit. Otherwise each statement
# would read past those of all the statements before it.

use v5.20;
use warnings;

use AsofTest qw(start_node create_events matches_model query wait_for_merging);
use Test::More;

my $node = start_node('main');
create_events($node);
query($node, 'CALL write(1, 1)');

# Not through the history table, whose readers ask for merges themselves.
my $generation = 'SELECT coalesce(-min(id), 0) FROM asof_storage.public_events_log WHERE id < 0';

query($node, <<'SQL');
DO $$ BEGIN
  FOR i IN 1..200 LOOP
    BEGIN CALL write(1, 1); EXCEPTION WHEN unique_violation THEN NULL; END;
  END LOOP;
END $$
SQL
ok($node->poll_query_until('postgres', "SELECT ($generation) > 0"), 'after refused writes');

my $before  = query($node, $generation);
my @writers = map { $node->background_psql('postgres') } 0, 1;
$_->query_safe('BEGIN') for @writers;
$writers[ $_ % 2 ]->query_safe("CALL write($_, 1)") for 2 .. 400;
ok($node->poll_query_until('postgres', "SELECT ($generation) > $before"),
    'while two transactions take turns');
for my $writer (@writers) {
    $writer->query_safe('COMMIT');
    $writer->quit;
}
matches_model($node, 'no row is lost');

# Each write in a savepoint of its own, with another transaction's between any two.
my $saving = $node->background_psql('postgres');
my $other  = $node->background_psql('postgres');
my $take_turns = sub {
    for my $cp (@_) {
        $saving->query_safe("SAVEPOINT one; CALL write($cp, 1); RELEASE one");
        $other->query_safe("CALL write($cp + 1000, 1)");
    }
};
$saving->query_safe('BEGIN');
$take_turns->(501 .. 650);
ok($node->poll_query_until('postgres', 'SELECT segment_count < 75 FROM asof.tables'),
    'merging crosses writes that were replaced in a released savepoint');
$saving->query_safe('SAVEPOINT doomed');
$take_turns->(651 .. 800);
wait_for_merging($node);
$saving->query_safe('ROLLBACK TO doomed; COMMIT');
matches_model($node, 'but not those that a rollback brings back');
$_->quit for $saving, $other;

done_testing();
