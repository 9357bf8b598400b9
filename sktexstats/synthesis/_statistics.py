class StatisticsSynthesizer: pass
class SynthesisResult: pass
