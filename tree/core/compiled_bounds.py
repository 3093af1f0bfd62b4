"""The formulas of `bounds`, compiled for kernels to call."""

from ...bounds import generated
from ..jit.compilation import helper

share_nats, subset_nats = helper(generated.share_nats), helper(generated.subset_nats)
log_tail, pooling_nats = helper(generated.log_tail), helper(generated.pooling_nats)
beta, radius, shortfall = helper(generated.beta), helper(generated.radius), helper(generated.shortfall)
margin_gini, margin_gain = helper(generated.margin_gini), helper(generated.margin_gain)
step_gini, step_gain = helper(generated.step_gini), helper(generated.step_gain)
wealth_nats = helper(generated.wealth_nats)
