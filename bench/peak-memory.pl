#!/usr/bin/perl
# peak-memory.pl POSTMASTER_PID: samples the private (anonymous) memory of the server's processes
# until it is terminated, and prints each new maximum in bytes.
use strict;
use warnings;
use IO::Handle;
use Time::HiRes qw(sleep);

sub slurp {
    my ($path) = @_;
    open my $file, '<', $path or return q{};    # the process has just ended
    my $text = do { local $/ = undef; <$file> };
    close $file or return q{};
    return $text // q{};
}

my $postmaster = shift // die "usage: peak-memory.pl POSTMASTER_PID\n";
local $SIG{TERM} = sub { exit 0 };
STDOUT->autoflush(1);

my $peak = 0;
my %is_ours;
while ( -d "/proc/$postmaster" ) {
    my @processes = glob '/proc/[0-9]*';
    %is_ours = map {
        $_ => $is_ours{$_} // scalar( slurp("$_/status") =~ /^PPid:\s+$postmaster$/xms )
    } @processes;
    for my $process ( grep { $is_ours{$_} } @processes ) {
        my ($kilobytes) = slurp("$process/status") =~ /^RssAnon:\s+(\d+)/xms or next;
        next if $kilobytes <= $peak || slurp("$process/cmdline") =~ /autovacuum/xms;
        $peak = $kilobytes;
        printf "%d\n", $peak * 1024;
    }
    sleep 0.02;
}
