#!/usr/bin/perl
# git-history.pl <COMMITS: a stream for git fast-import, of empty commits with the same graph and
# times. A line has an id, a Unix time and parents. Parents without a line are left out.
use strict;
use warnings;

my ( @ids, %time, %parents, %mark, $written );
while ( my $line = <> ) {
    my ( $id, $time, @parents ) = split q{ }, $line;
    push @ids, $id;
    ( $time{$id}, $parents{$id} ) = ( $time, \@parents );
}

while (@ids) {
    my $id      = $ids[-1];
    my @parents = grep { $time{$_} } @{ $parents{$id} };
    if ( my @unwritten = grep { !$mark{$_} } @parents ) {
        push @ids, @unwritten;
        next;
    }
    pop @ids;
    next if $mark{$id};
    $mark{$id} = ++$written;
    my ( $first, @others ) = map { $mark{$_} } @parents;
    print "reset refs/heads/main\ncommit refs/heads/main\nmark :$mark{$id}\n",
      "committer bench <> $time{$id} +0000\ndata <<END\n$id\nEND\n",
      ( $first ? "from :$first\n" : () ), map( { "merge :$_\n" } @others ), "\n";
}
