export const meta = { name: "stocktake", description: "Add up the stock.", phases: [{ title: "Read" }] };

phase("Read");
const shops = ["north", "south"];
const read = await pipeline(shops, (shop) => agent({ shop }, { agentType: "stock-reader", label: shop }));
return { total: read.reduce((sum, { count }) => sum + count, 0) };

// definition-sha256: c8b450b0eafb39ab5aa0f2cfd704bc5c14337eb923c04fcf31625479562d1ac7
