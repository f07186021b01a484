# A full disk fails statements or stops the server, as it does for plain tables, and loses nothing.

use v5.20;
use warnings;
use experimental 'signatures';

# In namespaces of its own the test may mount small disks, which nobody else sees or can be left with.
BEGIN {
    my @unshare = qw(unshare --map-current-user --keep-caps --mount);
    if (!$ENV{ASOF_MAY_MOUNT} && system(@unshare, qw(mount -t tmpfs none), $ENV{TESTDIR}) == 0) {
        local $ENV{ASOF_MAY_MOUNT} = 1;
        exec @unshare, $^X, (map { "-I$_" } @INC), $0;
    }
}

use AsofTest qw(start_node query error_of);
use PostgreSQL::Test::Utils qw(run_command slurp_file system_or_bail);
use Test::More;
use Workload qw(create_workload is_whole leaks_nothing);

plan skip_all => 'this user may not make a mount namespace' if !$ENV{ASOF_MAY_MOUNT};
srand($ENV{ASOF_SEED} // 1);

my $node = start_node('main', 'maintenance_work_mem = 1MB', 'autovacuum = off', 'wal_recycle = off');
my ($data, $wal) = map { $node->basedir . "/$_" } qw(small_data small_wal);
for my $disk ($data, $wal) {
    mkdir $disk;
    system_or_bail(qw(mount -t tmpfs -o), 'size=1g,mode=700', 'none', $disk);
}

sub leave_room ($disk, $kilobytes) {
    # The kernel refuses a size that the server has outgrown in between.
    for (1 .. 20) {
        my ($used) = (run_command([ qw(df -k --output=used), $disk ]))[0] =~ /(\d+)/;
        return if system(qw(mount -o), 'remount,size=' . ($used + $kilobytes) . 'k', 'none', $disk) == 0;
    }
    die "could not resize $disk";
}
sub make_room ($disk) { return leave_room($disk, 1 << 20); }

query($node, "CREATE TABLESPACE small LOCATION '$data'; CREATE DATABASE db TABLESPACE small");
query($node, 'CREATE EXTENSION asof_fdw', 'db');
create_workload($node, 'db');

for my $step (qw(load stream update compact index record)) {
    query($node, 'VACUUM FULL journal, asof_storage.public_events_blocks', 'db');
    leave_room($data, 8 * int rand 30);
    like(error_of($node, "CALL work(${\ int rand 1e9}, 10000, '$step', 0.95)", 'db'),
        qr/ERROR:  53100/, "$step: fails for want of room");
    make_room($data);
    is_whole($node, "$step: and loses nothing", 'db');
}

# The deletion makes a merge due, when there is room for only a part of its output.
query($node, <<'SQL', 'db');
CREATE FOREIGN TABLE big (id int OPTIONS (role 'key'), cp int OPTIONS (role 'checkpoint'), payload text)
  SERVER asof;
INSERT INTO big SELECT i, 1, md5(i::text) FROM generate_series(1, 300000) i;
SQL
my $size   = "SELECT pg_relation_size('asof_storage.public_big_blocks')";
my $before = query($node, $size, 'db');
my $offset = -s $node->logfile;
leave_room($data, 6000);
query($node, 'DELETE FROM big WHERE id % 3 = 0', 'db');
$node->wait_for_log(qr/too full to merge/, $offset);
ok($node->poll_query_until('db', "$size < $before + 500000"),
    'a merge stops before the disk is full, and gives its room back');
is(error_of($node, "INSERT INTO big SELECT i, 9, md5(i::text) FROM generate_series(1, 5000) i", 'db'),
    '', 'for writers to use');
make_room($data);
ok($node->poll_query_until('db', "SELECT count(*) = 0 FROM asof.overlays WHERE relation = 'big'::regclass"),
    'and is done once there is room');
is(query($node, "SELECT count(*) FROM big; SELECT * FROM asof.verify('big')", 'db'), 205_000, 'with every row');

$node->stop;
my $log = $node->data_dir . '/pg_wal';
system_or_bail('mv', $log, $wal);
symlink "$wal/pg_wal", $log or die "symlink: $!";
$node->start;
leave_room($wal, 100);
$node->psql('db', "CALL work(1, 10000, 'compact', 0.5)");
like(slurp_file($node->logfile), qr/PANIC.*No space left/, 'a full WAL disk stops the server');
$node->stop('immediate', fail_ok => 1);
make_room($wal);
$node->start;
is_whole($node, 'which recovers with every commit', 'db');
leaks_nothing($node, 'no storage has leaked', 'db');

$node->stop;
system_or_bail('umount', $data, $wal);

done_testing();
