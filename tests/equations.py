"""Each training method written straight from its equations, sharing no code with unswap. Updates are plain SGD."""

import math

import torch
from torch.autograd import grad
from torch.nn.functional import softplus


class Reference:
    def __init__(self, model, method, state, rate, candidates):
        self.candidates = candidates  # only to look words up
        self.model = model
        self.method = method
        self.rate = rate
        self.state = {name: value.detach().clone().requires_grad_(value.requires_grad) for name, value in state.items()}
        self.named = {name: weight for name, weight in model.named_parameters() if weight.dim() >= 2}
        self.all = [*model.parameters(), *(value for value in self.state.values() if value.requires_grad)]

    def step(self, batch):
        self.batch = batch
        self.mask = batch["attention_mask"][..., None].double()
        self.total = [torch.zeros_like(weight) for weight in self.all]
        self.after = {}
        self.strength = self.state.get("warm_up.strength", 1)
        getattr(self, type(self.method).__name__.lower())()
        if "warm_up.strength" in self.state:
            self.warm_up()
        for weight, gradient in zip(self.all, self.total):
            weight.data -= self.rate * gradient
        for name, term in self.after.items():
            self.named[name].data -= term

    def warm_up(self):
        labels = self.batch["labels"]
        counts = self.state["warm_up.label_counts"]
        counts += torch.bincount(labels, minlength=2)
        guessing = -(counts / counts.sum())[labels].log().mean()
        losses = 0.9 * self.state["warm_up.losses"] + 0.1 * torch.stack([self.last_loss, guessing])
        self.state["warm_up.losses"] = losses
        self.state["warm_up.strength"] = (1 - losses[0] / losses[1]).clamp(min=0)

    def forward(self, delta):
        embedded = self.model.get_input_embeddings()(self.batch["input_ids"]) + delta
        inputs = {"attention_mask": self.batch["attention_mask"], "labels": self.batch["labels"]}
        return self.model(inputs_embeds=embedded, output_hidden_states=True, **inputs)

    def learn(self, loss, share):
        for total, gradient in zip(self.total, grad(loss, self.all, retain_graph=True)):
            total += share * gradient

    def start(self):
        sigma = self.method.ascent.sigma
        width = self.model.config.hidden_size
        noise = torch.empty(*self.mask.shape[:2], width, dtype=torch.float64).uniform_(-sigma, sigma)
        return (noise * self.mask / torch.sqrt(self.mask.sum(1, keepdim=True) * width)).requires_grad_()

    def ascend(self, delta, gradient):
        moved = [d + self.method.ascent.alpha * g / g.norm() for d, g in zip(delta.detach(), gradient)]
        radius = self.method.ascent.radius or math.inf
        return torch.stack([d * min(1, radius / d.norm()) for d in moved]).requires_grad_()

    def ascend_weights(self, delta):
        directions = grad(self.forward(delta).loss, list(self.named.values()))
        steps = {n: self.method.eta * w.data.norm() * d / d.norm() for (n, w), d in zip(self.named.items(), directions)}
        for name, step in steps.items():
            self.named[name].data += step
        return steps

    def descend(self, steps):
        for name, step in steps.items():
            self.named[name].data -= step

    def worst(self):
        delta = self.start()
        for _ in range(self.method.steps):
            delta = self.ascend(delta, grad(self.forward(delta).loss, delta)[0])
        return delta

    def plain(self):
        self.learn(self.forward(0).loss, 1)

    def pgd(self):
        self.learn(self.forward(self.worst()).loss, 1)

    def freelb(self):
        delta = self.start()
        for _ in range(self.method.steps):
            scaled = self.strength * delta
            loss = self.forward(scaled).loss
            self.learn(loss, 1 / self.method.steps)
            self.last_loss = loss.detach()
            delta = self.ascend(delta, grad(loss, scaled)[0])

    def pgdawp(self):
        delta = self.worst()
        steps = self.ascend_weights(delta)
        self.learn(self.forward(delta).loss, 1)
        self.descend(steps)

    def freelbawp(self):
        delta = previous = self.start()
        summed = dict.fromkeys(self.named, 0)
        for _ in range(self.method.steps):
            steps = self.ascend_weights(previous if getattr(self.method, "reuse_gradients", False) else delta)
            summed = {name: summed[name] + steps[name] for name in steps}
            loss = self.forward(delta).loss
            self.learn(loss, 1 / self.method.steps)
            previous = delta
            delta = self.ascend(delta, grad(loss, delta)[0])
        self.descend(summed)
        return summed

    def mawp(self):
        for name, eps_s in self.freelbawp().items():
            eps_g = self.state[name] if self.method.accumulate else torch.zeros_like(eps_s)
            eps_g = eps_s + eps_g * eps_s.norm() / (eps_g.norm() + 1e-12)
            self.state[name] = self.after[name] = eps_g * min(
                1, self.method.eta2 * self.named[name].data.norm() / eps_g.norm()
            )

    def tavat(self):
        ids = self.batch["input_ids"]
        alpha = self.method.ascent.alpha
        a = self.start()
        b = self.state["table"][ids] * self.mask
        b = b / b.norm()
        for k in range(self.method.steps):
            loss = self.forward(a + b).loss
            self.learn(loss, 1 / self.method.steps)
            if k < self.method.steps - 1:
                g = grad(loss, a)[0]
                a = a.detach().clone()
                for row, length in enumerate(self.mask.sum((1, 2)).long()):
                    a[row] += alpha * g[row] / g[row].norm()
                    b[row, :length] += alpha * g[row, :length] / g[row, :length].norm(dim=1, keepdim=True)
                    b[row] *= b[row].norm(dim=1, keepdim=True) / b[row].norm(dim=1).max()
                    factor = min(1, self.method.ascent.radius / (a[row] + b[row]).norm())
                    a[row] *= factor
                    b[row] *= factor
                a.requires_grad_()
        for token, change in zip(ids.flatten(), b.flatten(0, 1)):
            self.state["table"][token] += change

    def infobert(self):
        def critic(t, z):
            hidden = (self.state["hidden.weight"] @ torch.cat([t, z]) + self.state["hidden.bias"]).relu()
            return softplus(self.state["out.weight"] @ hidden + self.state["out.bias"])[0]

        delta = self.start()
        lengths = self.mask.sum((1, 2)).long().tolist()
        for _ in range(self.method.steps):
            out = self.forward(delta)
            t = out.hidden_states[0]
            z = out.hidden_states[-1][:, 0]
            real = [t[row, at] for row, length in enumerate(lengths) for at in range(length)]
            partners = torch.randint(len(real), (len(real),))
            spread = sum(0.5 * (own - real[r]).norm() ** 2 for own, r in zip(real, partners)) / len(real)
            loss = out.loss + self.method.bottleneck * spread
            (gradient,) = grad(loss, delta, retain_graph=True)
            anchors = []
            for row, n in enumerate(lengths):
                rising = gradient[row, :n].norm(dim=1).argsort().tolist()
                anchors += [(t[row, at], z[row]) for at in sorted(rising[math.ceil(n / 2) : math.ceil(9 * n / 10)])]
            terms = []
            for group in torch.randperm(len(anchors)).split(len(lengths)):
                pairs = [anchors[index] for index in group]
                rivals = [torch.stack([critic(other, own) for other, _ in pairs]).logsumexp(0) for _, own in pairs]
                terms.append((sum(critic(*pair) for pair in pairs) - sum(rivals)) / len(pairs) + math.log(len(pairs)))
            self.learn(loss - self.method.anchoring * sum(terms) / len(terms), 1 / self.method.steps)
            delta = self.ascend(delta, gradient)

    def swaps(self):
        table = self.model.get_input_embeddings().weight
        labels = self.batch["labels"]
        counts = self.state["label_counts"]
        counts += torch.bincount(labels, minlength=2)

        def run(delta):
            loss = self.forward(delta.requires_grad_()).loss
            return loss, grad(loss, delta, retain_graph=True)[0]

        def nothing():
            return torch.zeros_like(table[self.batch["input_ids"]])

        loss, slope = run(nothing())
        attacked = self.method.strength * max(0, 1 - loss.item() / -(counts / counts.sum())[labels].log().mean().item())
        self.learn(loss, 1 - attacked)
        rows = []  # each a list of [tokens, the word if it may still change]
        for ids, length in zip(self.batch["input_ids"].tolist(), self.batch["attention_mask"].sum(1)):
            words = {word.start: word for word in self.candidates.words(ids[:length])}
            inside = {at for word in words.values() for at in range(word.start + 1, word.stop)}
            rows.append(
                [
                    [ids[at : words[at].stop], words[at].text] if at in words else [[ids[at]], None]
                    for at in range(length)
                    if at not in inside
                ]
            )
        for _ in range(self.method.steps):
            for row, slopes in zip(rows, slope):
                best = []
                at = 0
                for part in row:
                    own = slopes[at : at + len(part[0])]
                    at = at + len(part[0])
                    (options,) = self.candidates.synonyms([part[1] or ""])
                    news = [options.pick(index) for index in range(options.size)]
                    gains = [((table[new].mean(0) - table[part[0]]) * own).sum().item() for new in news]
                    best += [(max(gains), part, news[gains.index(max(gains))])] if gains and max(gains) > 0 else []
                count = math.ceil(self.method.share * sum(word is not None for _, word in row))
                for _, part, new in sorted(best, key=lambda entry: -entry[0])[:count]:
                    part[:] = new, None
            ids = [torch.tensor([token for tokens, _ in row for token in tokens]) for row in rows]
            ids = torch.nn.utils.rnn.pad_sequence(ids, batch_first=True)
            self.batch = {"input_ids": ids, "attention_mask": (ids > 0).long(), "labels": labels}
            loss, slope = run(nothing())
            self.learn(loss, attacked / (self.method.steps + 1))
        step = torch.stack([self.method.radius * own / own.norm() for own in slope])
        self.learn(run(step)[0], attacked / (self.method.steps + 1))
