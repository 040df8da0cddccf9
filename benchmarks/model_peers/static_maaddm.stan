// The full model of Yang & Krajbich: one drift per trial, flat priors.
data {
  int n;
  vector[n] rt_s;
  vector[n] side;  // 1 for left, -1 for right
  matrix[n, 8] features;  // gaze-weighted values: seen, other option, other attribute, diagonal; for a, then b
}
parameters {
  real<lower=0, upper=0.01> d;
  real<lower=0, upper=1000 * min(rt_s)> t_er;
  real<lower=0.001, upper=0.2> sigma;
  real<lower=0, upper=1> theta;
  real<lower=0, upper=1> phi;
  real<lower=0, upper=1> gamma;
  real<lower=0, upper=1> omega;
}
model {
  vector[4] discounts = [1, theta, phi, gamma]';
  vector[8] weights = d * sqrt(1000) / sigma * append_row(omega * discounts, (1 - omega) * discounts);
  rt_s ~ wiener(2 / (sigma * sqrt(1000)), t_er / 1000, 0.5, side .* (features * weights));
}
