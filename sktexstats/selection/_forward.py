class ForwardStatSelector: pass
