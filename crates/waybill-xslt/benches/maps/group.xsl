<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output omit-xml-declaration="yes"/>
  <xsl:key name="sku" match="Line" use="Sku"/>
  <xsl:template match="/">
    <Totals>
      <xsl:for-each select="*/Lines/Line[generate-id() = generate-id(key('sku', Sku)[1])]">
        <xsl:sort select="Sku"/>
        <Sku code="{Sku}"><xsl:value-of select="format-number(sum(key('sku', Sku)/Price), '#,##0.00')"/></Sku>
      </xsl:for-each>
    </Totals>
  </xsl:template>
</xsl:stylesheet>
