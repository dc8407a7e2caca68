// In how many places was each product bought? The textbook join in two phases.
import { defineJob, map, reduce } from 'fanjoin';

export default defineJob({
  tables: {
    users: { path: '../left-join/data/users/', columns: ['user_id', 'location_id'] },
    transactions: {
      path: '../left-join/data/transactions/',
      columns: ['transaction_id', 'product_id', 'user_id', 'quantity', 'amount'],
    },
  },
  steps({ users, transactions }) {
    // Phase 1: both tables meet by user, and the tag sorts a user's location before their purchases.
    const tagged = { user_id: 'VARCHAR', tag: 'INTEGER', value: 'VARCHAR' } as const;
    const homes = map(users, { emits: tagged }, ({ user_id, location_id }, emit) => {
      if (user_id !== null) emit({ user_id, tag: 0, value: location_id });
    });
    const purchases = map(transactions, { reads: ['user_id', 'product_id'], emits: tagged }, (sale, emit) => {
      emit({ user_id: sale.user_id, tag: 1, value: sale.product_id });
    });
    const sales = reduce(
      [homes, purchases],
      {
        groupBy: ['user_id'],
        orderBy: { tag: 'asc' },
        anyOrder: true,
        emits: { product_id: 'VARCHAR', location_id: 'VARCHAR' },
      },
      (_user, rows, emit) => {
        const locations: (string | null)[] = [];
        for (const { tag, value } of rows) {
          if (tag === 0) locations.push(value);
          else if (locations.length === 0) emit({ product_id: value, location_id: null });
          else for (const location_id of locations) emit({ product_id: value, location_id });
        }
      },
    );

    // Phase 2: by product, count the distinct locations. Unknown users have none.
    const counted = { product_id: 'VARCHAR', locations: 'BIGINT' } as const;
    return reduce(sales, { groupBy: ['product_id'], anyOrder: true, emits: counted }, ({ product_id }, rows, emit) => {
      const seen = new Set<string>();
      for (const { location_id } of rows) if (location_id !== null) seen.add(location_id);
      emit({ product_id, locations: seen.size });
    });
  },
});
