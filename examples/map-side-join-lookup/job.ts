// A map-side join: every mapper holds the small table, so nothing is shuffled. Order 1003 occurs twice on each side,
// which gives four rows, as in any SQL join.
import { defineJob, lookup, map } from 'fanjoin';

export default defineJob({
  tables: {
    order_items: { path: '../map-side-join/data/order_items.tsv', columns: ['item_id', 'order_id', 'goods_id'] },
    orders: {
      path: '../map-side-join/data/orders.txt',
      columns: ['order_id', 'order_number', 'buyer_id', 'created_at'],
      types: { created_at: 'TIMESTAMP' },
    },
  },
  steps: ({ order_items, orders }) =>
    map(
      order_items,
      {
        lookups: { orders: lookup(orders, 'order_id') },
        emits: {
          order_id: 'VARCHAR',
          item_id: 'VARCHAR',
          goods_id: 'VARCHAR',
          order_number: 'VARCHAR',
          buyer_id: 'VARCHAR',
          created_at: 'TIMESTAMP',
        },
      },
      (item, emit, task) => {
        const matches = task.lookups.orders.get(item.order_id);
        if (matches.length === 0) task.count('items without an order');
        for (const order of matches) emit({ ...item, ...order });
      },
    ),
});
