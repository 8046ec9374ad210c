import torch


def lstm(weight, bias, inputs, cell):
    write, keep, show, candidate = (weight @ torch.cat(inputs) + bias).chunk(4)
    cell = keep.sigmoid() * cell + write.sigmoid() * candidate.tanh()
    return show.sigmoid() * cell.tanh(), cell
