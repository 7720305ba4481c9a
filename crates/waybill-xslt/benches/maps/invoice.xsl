<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:var="urn:var"
    xmlns:s0="http://example.com/schemas/orders" xmlns:ns0="http://example.com/schemas/invoices" exclude-result-prefixes="var s0">
  <xsl:output omit-xml-declaration="yes" method="xml" version="1.0"/>
  <xsl:template match="/"><xsl:apply-templates select="/s0:Order"/></xsl:template>
  <xsl:template match="/s0:Order">
    <ns0:Invoice>
      <xsl:if test="@id"><xsl:attribute name="order"><xsl:value-of select="@id"/></xsl:attribute></xsl:if>
      <Buyer><xsl:value-of select="Customer/Name/text()"/></Buyer>
      <xsl:for-each select="Lines/Line">
        <xsl:variable name="var:v1" select="concat(string(Sku/text()), '-', string(../../@id))"/>
        <xsl:variable name="var:v2" select="string(Quantity/text()) * string(Price/text())"/>
        <xsl:variable name="var:v3" select="string(Unit/text()) = 'box'"/>
        <Item>
          <xsl:attribute name="line"><xsl:value-of select="@number"/></xsl:attribute>
          <Code><xsl:value-of select="$var:v1"/></Code>
          <xsl:if test="Description"><Text><xsl:value-of select="Description/text()"/></Text></xsl:if>
          <Count><xsl:value-of select="*[local-name()='Quantity' and namespace-uri()='']/text()"/></Count>
          <xsl:if test="string($var:v3)='true'"><Packed><xsl:text>yes</xsl:text></Packed></xsl:if>
          <Amount><xsl:value-of select="$var:v2"/></Amount>
        </Item>
      </xsl:for-each>
      <Total><xsl:value-of select="sum(Lines/Line/Quantity)"/></Total>
    </ns0:Invoice>
  </xsl:template>
</xsl:stylesheet>
