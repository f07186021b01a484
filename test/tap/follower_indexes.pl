# The follower indexes the foreign keys that it carries over.
use v5.20;
use warnings;
use experimental 'signatures';

use AsofTest     qw(query);
use FollowerTest qw(start_target follow await agrees job);
use Test::More;

my $node = start_target('node');
query($node, <<'SQL');
CREATE TABLE customers (id int PRIMARY KEY, address inet UNIQUE);
CREATE TABLE products (code text PRIMARY KEY);
CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers,
                     address inet REFERENCES customers (address));
CREATE TABLE items (order_id int REFERENCES orders, product text REFERENCES products,
                    PRIMARY KEY (order_id, product));
INSERT INTO customers SELECT generate_series(0, 999);
INSERT INTO orders SELECT i, i % 1000 FROM generate_series(1, 5000) i;
CREATE PUBLICATION shop FOR TABLE customers, products, orders, items;
SQL
follow($node, 'shop', $node);

sub has_indexes ($wanted, $name) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $sql = q{SELECT string_agg(concat(relation, columns, nullif(pending_rows, 0)), ' '
                                  ORDER BY relation::text, columns) FROM asof.indexes};
    return is(await($node, $sql, $wanted), $wanted, $name) || diag(job($node, 'shop', 'last_error'));
}

has_indexes('shop.items{product} shop.orders{customer}',
    'not those that lead the key, or whose type no index takes');
like(query($node, 'EXPLAIN SELECT * FROM shop.orders_at(0) WHERE customer = 7'),
    qr/Index Cond: \(customer = 7\)/, "a customer's orders are found through the index");

query($node, <<'SQL');
ALTER TABLE orders RENAME customer TO "buyer's";
ALTER TABLE orders ADD payer int REFERENCES customers;
UPDATE orders SET payer = 3, "buyer's" = 7 WHERE id < 20;
SQL
has_indexes(q{shop.items{product} shop.orders{buyer's} shop.orders{payer}},
    'columns are renamed and added');

query($node, <<'SQL');
ALTER TABLE orders DROP payer, ALTER "buyer's" TYPE bigint;
UPDATE orders SET "buyer's" = 8 WHERE id = 1;
SQL
agrees($node, $node, 'shop.orders', q{id, "buyer's", pg_typeof("buyer's")},
    'orders', 'one is dropped, and one changes its type');
my $orders = q{SELECT count(*) FROM shop.orders_at(1000000) WHERE "buyer's" = 7};
is(query($node, $orders), 22, 'the answer is right');
like(query($node, "EXPLAIN $orders"), qr/Index: "buyer's"/, 'and comes from an index');
is(query($node, q{SELECT * FROM asof.verify('shop.orders')}), q{}, 'which is sound');

done_testing();
