// A many-to-many join on the reduce side: each offer of some goods is paired with each visit to those goods. Offers
// are sorted first, so only they are held in memory, and the visits stream past.
import { defineJob, map, reduce } from 'fanjoin';

export default defineJob({
  tables: {
    goods: { path: 'data/goods.csv', columns: ['goods_id', 'seller'] },
    visits: { path: 'data/visits.csv', columns: ['goods_id', 'visitor'] },
  },
  steps({ goods, visits }) {
    const tagged = { goods_id: 'VARCHAR', isOffer: 'BOOLEAN', person: 'VARCHAR' } as const;
    const offers = map(goods, { emits: tagged }, ({ goods_id, seller }, emit) => {
      if (goods_id !== null) emit({ goods_id, isOffer: true, person: seller });
    });
    const views = map(visits, { emits: tagged }, ({ goods_id, visitor }, emit) => {
      emit({ goods_id, isOffer: false, person: visitor });
    });
    return reduce(
      [offers, views],
      {
        groupBy: ['goods_id'],
        orderBy: { isOffer: 'desc' },
        emits: { goods_id: 'VARCHAR', seller: 'VARCHAR', visitor: 'VARCHAR' },
      },
      ({ goods_id }, rows, emit) => {
        const sellers: (string | null)[] = [];
        for (const { isOffer, person } of rows) {
          if (isOffer) sellers.push(person);
          else for (const seller of sellers) emit({ goods_id, seller, visitor: person });
        }
      },
    );
  },
});
